{{/* The tags of all that could be in a conflict, each with the reason. */}}
{{define "contended"}}
WITH {{template "keyed" .}}, {{template "clocks" .}},
steps AS (
  -- A record's lineage is itself and its ancestors for as long as each lies within the next, in one request.
  SELECT trace, id, unsettled, trace_finish, whole, touches, op, chain[1].origin AS origin, chain[1].start AS start, chain[1].finish AS finish,
    transform(slice(chain, 2, 64), n -> n.id) AS ancestors,
    transform(slice(chain, 1, array_position(zip_with(chain, slice(chain, 2, 64), (n, above) -> coalesce(
      n.origin = above.origin AND NOT n.enters AND above.start <= n.start AND n.start <= n.finish AND n.finish <= above.finish, false)) || false, false) - 1),
      n -> ROW(n.parent, n.start, n.finish)) AS lineage
  FROM keyed WHERE whole OR cardinality(touches) > 0
),
touches AS (
  SELECT coalesce('key ' || t.key, 'trace ' || trace) AS key, trace, id, start,
    bool_or(t.key IS NULL AND t.reads IS NOT NULL) AS hidden, bool_or(t.reads IS NULL) AS whole,
    bool_or(op IN ('request', 'apply')) AS protocol,
    bool_or(t.key IS NOT NULL AND t.reads) AS reads, bool_or(t.key IS NOT NULL AND t.changes) AS changes,
    bool_or(t.locks) AS locks, max(t.version) AS version, bool_or(unsettled) AS unsettled,
    min(start - coalesce(most_offset, {{.Far}})) AS earliest,
    max(coalesce(finish, trace_finish) - coalesce(least_offset, -{{.Far}})) AS latest,
    max(trace_finish - coalesce(least_offset, -{{.Far}})) AS until,
    max(coalesce(resolution, 1000000)) AS resolution, arbitrary(ancestors) AS ancestors, arbitrary(lineage) AS lineage
  FROM steps LEFT JOIN clocks USING (origin)
    CROSS JOIN UNNEST(transform(touches || if(whole, ARRAY[CAST(ROW(NULL, NULL, NULL, NULL, NULL) AS {{template "touch"}})], ARRAY[]), t -> ROW(t))) AS u(t)
  GROUP BY 1, 2, 3, 4
),
versions AS (
  -- A read is stale if a newer version may have been made before it. Two writers may have read one version.
  SELECT *, version IS NOT NULL AND reads AND (
    min(if(changes, earliest)) OVER (PARTITION BY key ORDER BY version DESC GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) < latest
    OR count_if(reads AND writer) OVER (PARTITION BY key ORDER BY version DESC GROUPS CURRENT ROW) > 1) AS misread
  FROM (SELECT *, bool_or(changes) OVER (PARTITION BY key, trace) AS writer FROM touches)
),
visits AS (
  SELECT key, trace, bool_or(changes) AS changes, bool_or(hidden) AS hidden, bool_or(whole) AS whole, bool_or(protocol) AS protocol,
    bool_or(misread) OR CAST(max(if(changes, version)) AS decimal(20)) - min(if(reads, version)) > 1 AS misread,
    min(earliest) AS since, if(bool_or(unsettled AND changes), 9000000000000000000, max(until)) AS until,
    count(*) > 1 AND bool_or(changes) AND (bool_or(unsettled) OR count_if(locks) > 1 OR count(*) > 64) AS doubtful,
    max(resolution) AS resolution,
    array_agg(ROW(start, id, locks, lineage, ancestors)) AS own
  FROM versions GROUP BY key, trace
),
innermost AS (
  SELECT *, if(doubtful OR NOT changes OR cardinality(own) = 1, ARRAY[], array_sort(
    filter(own, a -> a[3] OR none_match(own, b -> contains(b[5], a[2]))), (a, b) -> CAST(sign(a[1] - b[1]) AS integer))) AS sequence
  FROM visits
),
rivals AS (
  -- Two accesses of a trace are ordered if the first lies within a span that ended before a sibling with the second began.
  SELECT key, trace, changes, hidden, whole, protocol, misread,
    doubtful OR contains(zip_with(sequence, slice(sequence, 2, 64), (a, b) -> b IS NULL OR
      any_match(a[4], x -> any_match(b[4], y -> x[1] = y[1] AND x[3] + resolution <= y[2]))), false) AS unordered,
    if(changes, max(until) OVER earlier, max(if(changes, until)) OVER earlier) >= since - {{bind .Window}} AS near
  FROM innermost
  WINDOW earlier AS (PARTITION BY key ORDER BY since ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
{{template "sources" .}},
kin AS (
  SELECT *,
    count_if(changes) OVER (PARTITION BY key, source) > 1
    OR bool_or(changes AND relayed) OVER (PARTITION BY key) AND count_if(changes AND source = 'trace ' || trace) OVER (PARTITION BY key) > 1 AS repeated
  FROM (
    SELECT rivals.*, relayed, source FROM rivals LEFT JOIN sources ON sources.trace = rivals.trace
      CROSS JOIN UNNEST(array_union(coalesce(sources, ARRAY[]), ARRAY['trace ' || rivals.trace])) AS s(source)
  )
),
reasons AS (
  SELECT key, CASE
    WHEN bool_or(near) THEN 'near' WHEN bool_or(unordered) THEN 'unordered' WHEN bool_or(misread) THEN 'version'
    WHEN bool_or(repeated) THEN 'repeated' WHEN bool_or(protocol) THEN 'protocol'
    WHEN bool_or(whole) THEN 'clocks' WHEN bool_or(hidden) THEN 'hidden' END AS reason
  FROM kin GROUP BY key
)
SELECT json_format(CAST(ARRAY[{{tag "key"}}, reason] AS json))
FROM (SELECT *, row_number() OVER (PARTITION BY reason ORDER BY xxhash64(to_utf8(key))) AS place FROM reasons WHERE reason IS NOT NULL)
WHERE reason <> 'hidden' OR place <= {{.HiddenExamples}}
{{end}}

{{/* For each trace that took a message or link: the names of those, the traces that sent them,
     and whether any of these had itself taken one. Changes with a common source may be one
     effect made twice, or two made out of order, however far apart. */}}
{{define "sources"}}
handovers AS (
  SELECT trace, named, receiving, min_by(trace, if(NOT receiving, start)) OVER (PARTITION BY named) AS sender
  FROM records CROSS JOIN UNNEST(concat(
    transform({{template "sent"}}, n -> ROW(n, false)), transform({{template "received"}}, n -> ROW(n, true)))) AS h(named, receiving)
),
sources AS (
  SELECT trace, array_agg(DISTINCT source) AS sources, bool_or(relayed AND source <> 'trace ' || trace) AS relayed
  FROM (
    SELECT trace, source, bool_or(source = 'trace ' || trace) OVER (PARTITION BY source) AS relayed
    FROM handovers CROSS JOIN UNNEST(ARRAY[named, 'trace ' || sender, 'trace ' || trace]) AS s(source)
    WHERE receiving AND sender IS DISTINCT FROM trace AND source IS NOT NULL
  ) GROUP BY trace
)
{{end}}
