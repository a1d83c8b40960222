{{/* Each record with what it touches. A call to a store of tables has a form: a hash of all that
     names its tables, without most values. Any other access has keys, each in a space. A key is
     cut at its first blank, and is NULL where its text does not show it. */}}
{{define "touches"}}
{{template "records" .}},
stores AS (
  SELECT *, lower({{text "db.system.name" "db.system"}}) AS db_system, {{text "db.query.text" "db.statement"}} AS statement,
    {{text "db.operation.name" "db.operation" "rpc.method"}} AS db_operation, lower({{text "rpc.service"}}) AS rpc_service,
    CAST(json_parse({{bindJSON .KeyUses}}) AS map(varchar, map(varchar, ROW(most integer, changes boolean, defers boolean, evidence boolean)))) AS uses
  FROM records
),
spaced AS (
  SELECT *, CASE
    WHEN NOT is_span THEN NULL
    WHEN element_at(uses, db_system) IS NOT NULL THEN 'commands'
    WHEN rpc_service IN ('s3', 'amazon s3') OR any_match(map_keys(attrs), k -> starts_with(k, 'aws.s3.')) THEN 's3'
    WHEN rpc_service LIKE '%dynamodb%' OR any_match(map_keys(attrs), k -> starts_with(k, 'db.')) THEN 'tables'
    {{if .HTTP}}WHEN upper({{text "http.request.method" "http.method"}}) IN ('GET', 'PUT', 'PATCH', 'DELETE') THEN 'http'{{end}}
    END AS space
  FROM stores
),
worded AS (
  SELECT *,
    if(space = 'tables', to_base64(xxhash64(to_utf8(concat_ws(' ', db_system, rpc_service, db_operation, if(statement = '', name),
      {{text "db.collection.name" "db.sql.table" "db.mongodb.collection" "aws.dynamodb.table_names"}},
      regexp_replace(statement, '''[\w@.:+-]*''|\b(\d+|[0-9a-f]{24})\b', '0')))))) AS form,
    if(space = 'commands', transform(
      transform(regexp_split(trim(regexp_replace(coalesce(nullif(statement, ''), nullif(db_operation, ''), name), '\[\d+ other arguments\]', '?')), '\s*\n\s*|; ?(?=[A-Z]{3})'),
        line -> regexp_split(line, '[\s;]+')),
      words -> CAST(ROW(slice(words, 2, cardinality(words)), element_at(uses[db_system], lower(words[1])))
        AS ROW(arguments array(varchar), use ROW(most integer, changes boolean, defers boolean, evidence boolean)))), ARRAY[]) AS commands
  FROM spaced
),
touches AS (
  SELECT *, transform(CAST(concat(
      flatten(transform(commands, c -> transform(
        CASE
          WHEN c.use.most = 0 THEN ARRAY[]
          WHEN c.use IS NULL OR cardinality(c.arguments) = 0 THEN ARRAY['']
          ELSE slice(c.arguments, 1, if(c.use.most < 0, cardinality(c.arguments), c.use.most)) END,
        key -> ROW(replace(db_system, 'valkey', 'redis'), if(NOT regexp_like(key, '(^|[\W_])\?([\W_]|$)|\*\*\*|\.\.\.$|^b?[''"\[({]'), key), coalesce(c.use.changes, true))))),
      if(space = 's3', ARRAY[ROW(space, {{text "aws.s3.bucket"}} || '/' || nullif({{text "aws.s3.key"}}, ''),
        NOT regexp_like(coalesce(nullif(db_operation, ''), name), '\b(Get|Head|List)\w*$'))], ARRAY[]),
      if(space = 's3' AND {{text "aws.s3.copy_source"}} <> '', ARRAY[ROW(space, ltrim({{text "aws.s3.copy_source"}}, '/'), false)], ARRAY[]),
      if(space = 'http', ARRAY[ROW(space,
        regexp_replace(regexp_extract({{text "url.path" "http.target" "url.full" "http.url"}}, '^[^?]*'), '^[^/][^/]*://[^/]*/?', '/'),
        upper({{text "http.request.method" "http.method"}}) <> 'GET')], ARRAY[]),
      if(declared <> '', ARRAY[ROW('declared', declared, op <> 'read')], ARRAY[]),
      {{with .Declared}}if(is_span AND regexp_like(name, {{bind .}}), ARRAY[ROW('declared', NULL, true)], ARRAY[]),{{end}}
      ARRAY[]
    ) AS array({{template "touch"}})), t -> CAST(ROW(t.space, regexp_extract(t.key, '\S+'), t.changes) AS {{template "touch"}})) AS touches
  FROM worded
)
{{end}}

{{define "touch"}}ROW(space varchar, key varchar, changes boolean){{end}}

{{/* The spaces in which a key is hidden, what declared resources have before a colon, and a span of each form. */}}
{{define "stores"}}
WITH {{template "touches" .}}
SELECT json_format(CAST(CAST(ROW(sort, id, example[1], example[2]) AS ROW(sort integer, id varchar, name varchar, attrs map(varchar, varchar))) AS json))
FROM (
  SELECT sort, e.id, arbitrary(if(sort = 3, ROW(name, map_filter(attrs, (k, v) -> regexp_like(k, '^(db|rpc|aws)\.'))))) AS example
  FROM touches CROSS JOIN UNNEST(transform(touches, t -> ROW(1, if(t.key IS NULL, t.space)))
    || ARRAY[ROW(2, lower(regexp_extract(declared, '([^.:]*):', 1))), ROW(3, form)]) AS e(sort, id)
  WHERE e.id IS NOT NULL GROUP BY sort, e.id
)
ORDER BY sort LIMIT {{bind .Limit}}
{{end}}

{{/* The traces that may matter, and those that hand work from one trace to another: for each its id,
     its number of spans, whether it may matter, and tags for its messages and links. */}}
{{define "select"}}
WITH {{template "touches" .}}, {{template "clocks" .}},
traces AS (
  SELECT trace, count_if(is_span) AS spans,
    min(start - coalesce(most_offset, {{.Far}})) AS since, max(coalesce(finish, start) - coalesce(least_offset, -{{.Far}})) AS until,
    bool_or(form IS NOT NULL AND NOT coalesce(element_at(CAST(json_parse({{bindJSON .Quiet}}) AS map(varchar, boolean)), form), false)
      OR any_match(touches, t -> contains(CAST(json_parse({{bindJSON .Open}}) AS array(varchar)), t.space))
      OR any_match(commands, c -> coalesce(c.use.evidence, false))
      OR op IN ('request', 'apply') OR stream IS NOT NULL OR {{text "causal.clock" "causal.clock.end"}} <> '')
      OR bool_or(polls) AND bool_or(kind = 5 AND NOT polls) AS taken,
    -- What such a trace does may bear on another at any distance in time.
    bool_or(form IS NOT NULL OR receives OR named_receive IS NOT NULL OR cardinality(link_traces) > 0 OR finish IS NULL OR failed
      OR {{text "error.type" "error" "causal.version"}} <> '' OR {{text "http.response.status_code" "http.status_code"}} >= '400'
      OR op IN ('acquire', 'release') OR any_match(commands, c -> coalesce(c.use.defers, false))) AS lasting,
    array_distinct(flatten(array_agg(filter(ARRAY[message, named_send, named_receive] || transform(link_traces, t -> nullif(t, trace)), n -> n IS NOT NULL))))
      AS handovers,
    map_agg(id, ROW(origin, start, finish)) AS tree,
    array_agg(DISTINCT ROW(id, parent, origin, start, finish, touches)) FILTER (WHERE cardinality(touches) > 0) AS accesses
  FROM touches LEFT JOIN clocks USING (origin) GROUP BY trace
),
visits AS (
  SELECT trace, coalesce(t.key, ' ' || trace) AS key, bool_or(t.key IS NOT NULL AND t.changes) AS changes,
    arbitrary(spans) AS spans, bool_or(taken) AS taken, arbitrary(handovers) AS handovers,
    min(if(taken OR lasting, 0, since)) AS since, max(if(taken OR lasting, 9000000000000000000, until)) AS until,
    array_sort(array_agg(DISTINCT ROW(coalesce(a.start, 0), coalesce(a.finish, 0), coalesce(a.id, '')))) AS times,
    min(a.parent) = max(a.parent) AND bool_and(coalesce(element_at(tree, a.parent)[1] = a.origin
      AND element_at(tree, a.parent)[2] <= a.start AND a.finish <= element_at(tree, a.parent)[3], false)) AS siblings
  FROM traces LEFT JOIN UNNEST(accesses) AS a(id, parent, origin, start, finish, touches) ON true
    LEFT JOIN UNNEST(a.touches) AS t(space, key, changes) ON true
  GROUP BY 1, 2
),
rivals AS (
  -- A trace is its own rival, unless one span made its calls on the key in turn.
  SELECT trace, key, spans, taken, handovers,
    changes AND cardinality(times) > 1 AND (NOT siblings
      OR contains(zip_with(times, slice(times, 2, cardinality(times)), (a, b) -> coalesce(b[1] <= a[2], false)), true))
    OR coalesce(if(changes, max(until) OVER earlier, max(if(changes, until)) OVER earlier) >= since - {{bind .Window}}, false) AS contends
  FROM visits
  WINDOW earlier AS (PARTITION BY key ORDER BY since ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT json_format(CAST(ARRAY[CAST(trace AS json), CAST(arbitrary(spans) AS json), CAST(bool_or(taken OR contended) AS json),
  CAST(transform(arbitrary(handovers), n -> if(strpos(n, ' ') = 0, n, ' ' || to_base64(xxhash64(to_utf8(n))))) AS json)] AS json))
FROM (SELECT *, bool_or(contends) OVER (PARTITION BY key) AS contended FROM rivals)
WHERE taken OR contended OR cardinality(handovers) > 0
GROUP BY trace
{{end}}
