{{/* Each certain order between two records: a call, a message or a version. It follows
     graph.Build and skew.gather. Replied is when the client saw the answer. */}}
{{define "edges"}}
{{template "records" .}},
outcomes AS (
  SELECT *, {{text "http.response.status_code" "http.status_code"}} AS http_status,
    lower({{text "rpc.grpc.status_code" "rpc.response.status_code" "rpc.status_code" "grpc.code" "grpc.status_code"}}) AS rpc_status,
    if(polls, finish, start) AS arrival,
    'version ' || nullif(declared, '') || ' ' || CAST({{whole (text "causal.version")}} AS varchar) AS version
  FROM records
),
ends AS (
  SELECT trace, id, origin, start, finish, sends, receives, arrival, named, role,
    kind = 3 AND NOT sends AND (element_at(attrs, 'db.response.status_code') IS NOT NULL OR
      http_status NOT IN ('408', '499', '504')
      AND rpc_status NOT IN ('1', '4', '14', 'cancelled', 'canceled', 'deadline_exceeded', 'deadlineexceeded', 'unavailable')
      AND (rpc_status <> '' OR http_status NOT IN ('', '0')
        OR NOT failed AND element_at(attrs, 'error.type') IS NULL AND coalesce(element_at(attrs, 'error'), 'false') = 'false')) AS answered,
    polls OR kind = 3 AS waits
  FROM outcomes CROSS JOIN UNNEST(ARRAY[
      ROW(if(is_span, trace || id), 'source'), ROW(if(is_span AND parent <> '', trace || parent), 'child'),
      ROW(if(sends, message), 'source'), ROW(if(receives, message), 'delivery'),
      ROW(named_send, 'source'), ROW(named_receive, 'named'),
      ROW(if(op IN ('write', 'update', 'cas'), version), 'writer'), ROW(if(op = 'read', version), 'reader')
    ] || if(receives, zip_with(link_traces, link_spans, (t, s) -> ROW(t || s, 'delivery')), ARRAY[])) AS e(named, role)
  WHERE named IS NOT NULL
),
matched AS (
  SELECT *,
    first_value(trace || id) OVER first_sent AS sender_id, first_value(origin) OVER first_sent AS sender,
    first_value(start) OVER first_sent AS sent, first_value(sends) OVER first_sent AS sender_sends,
    first_value(if(answered, finish)) OVER first_sent AS answer,
    min(source) OVER first_sent = max(source) OVER first_sent AS one_source
  FROM (SELECT *, CASE role WHEN 'source' THEN CAST(origin AS varchar) WHEN 'writer' THEN trace || id END AS source FROM ends)
  WINDOW first_sent AS (PARTITION BY named ORDER BY source IS NULL, start ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
),
edges AS (
  SELECT DISTINCT sender_id, trace, id, sender, origin, sent,
    CASE
      WHEN role = 'reader' OR role = 'named' AND waits THEN finish
      WHEN role = 'delivery' OR role = 'child' AND (sender_sends OR receives) THEN arrival
      ELSE start
    END AS received,
    if(role = 'child' AND NOT receives, answer) AS replied
  FROM matched WHERE source IS NULL AND one_source
)
{{end}}

{{/* The edges between origins, as a sender's number and its edges in base 36. Where Run is
     above 1, only the tightest each way are kept of that many in a row between two origins. */}}
{{define "calls"}}
WITH {{template "edges" .}},
origins AS (
  SELECT * FROM UNNEST(CAST(json_parse({{bindJSON .Origins}}) AS array(bigint))) WITH ORDINALITY AS o(origin, number)
),
crossing AS (SELECT sender, origin, sent, received, replied FROM edges WHERE sender <> origin AND received IS NOT NULL),
{{if gt .Run 1}}
kept AS (
  SELECT sender, origin, sent, received, replied
  FROM (
    SELECT sender, origin, array_distinct(ARRAY[
      min_by(ROW(sent, received, replied), received - sent), min_by(ROW(sent, received, replied), replied - received)]) AS tightest
    FROM (SELECT *, (row_number() OVER (PARTITION BY sender, origin ORDER BY sent, received) - 1) / {{bind .Run}} AS run FROM crossing)
    GROUP BY sender, origin, run
  ) CROSS JOIN UNNEST(tightest) AS t(sent, received, replied)
  WHERE sent IS NOT NULL
),
{{else}}
kept AS (SELECT * FROM crossing),
{{end}}
numbered AS (
  SELECT s.number AS sender, r.number AS receiver, sent, received, replied,
    row_number() OVER in_order AS place, lag(sent) OVER in_order AS previous
  FROM kept JOIN origins s ON s.origin = kept.sender JOIN origins r ON r.origin = kept.origin
  WINDOW in_order AS (PARTITION BY s.number ORDER BY sent)
)
SELECT to_base(sender, 36) || ' ' || array_join(array_agg(concat_ws(',',
    to_base(receiver, 36), to_base(if(place % 4096 = 1, sent, sent - previous), 36),
    to_base(received - sent, 36), to_base(replied - sent, 36)) ORDER BY place), ' ')
FROM numbered GROUP BY sender, (place - 1) / 4096
{{end}}
