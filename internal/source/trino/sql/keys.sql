{{define "node"}}ROW(id varchar, parent varchar, origin bigint, enters boolean, polls boolean, start bigint, finish bigint,
  path varchar, variables map(varchar, varchar)){{end}}
{{define "touch"}}ROW(key varchar, reads boolean, changes boolean, locks boolean, version bigint){{end}}

{{/* A row for each record that touches a key or passes a message, with what its whole trace says,
     and one row for a trace that has none. A touch without a key is one that is hidden. */}}
{{define "keyed"}}
{{template "targets" .}},
trees AS (
  SELECT trace, count_if(is_span) AS span_count, max(coalesce(finish, start)) AS trace_finish,
    map_agg(id, CAST(ROW(id, parent, origin, kind IN (2, 5) OR polls, polls, start, finish, {{if .Rules.UsesPaths}}path{{else}}''{{end}},
      map_filter(attrs, (k, v) -> v <> '' AND k IN (''{{range .Rules.Variables}}, {{bind .}}{{end}}))) AS {{template "node"}})) AS tree,
    bool_or(any_match(map_keys(attrs), k -> k IN ('causal.clock', 'causal.clock.end'))) AS has_clocks,
    bool_or(store = 'redis' AND (marks <> '' OR starts_with(upper(coalesce(nullif(db_operation, ''), name)), 'MULTI'))) AS has_multi,
    bool_or(finish IS NULL OR (failed OR {{text "error.type"}} <> '')
      AND (strpos(marks, 'C') > 0 OR op NOT IN ('', 'read') OR any_match(targets, t -> t.changes) OR {{template "declaring" .}})) AS may_time_out,
    array_agg(DISTINCT ROW(parent || store, start, replace(marks, 'BC', ''), id)) FILTER (WHERE replace(marks, 'BC', '') <> '') AS controls,
    array_agg(ROW(id, name, service, if(store = 's3', 's3', db_system), op, declared, {{text "causal.version"}}, targets,
      ltrim({{text "aws.s3.copy_source"}}, '/'), kind, stream, {{template "sent"}}, {{template "received"}}, sends))
      FILTER (WHERE cardinality(targets) > 0 OR op <> '' OR sends OR receives OR coalesce(named_send, named_receive) IS NOT NULL
        OR cardinality(link_traces) > 0 OR {{template "declaring" .}}) AS acts
  FROM targets GROUP BY trace
),
settled AS (
  -- A change may land at any later time if it failed, or if no close follows its transaction's begin.
  SELECT *, may_time_out OR reduce(array_sort(coalesce(controls, ARRAY[])), CAST('' AS varchar), (pending, c) -> CASE
    WHEN strpos(c[3], 'B') > 0 THEN if(pending = '', {{template "scope"}}, '!')
    ELSE if(pending = {{template "scope"}}, '', pending) END, pending -> pending <> '') AS unsettled
  FROM trees
),
chained AS (
  SELECT trace, span_count, trace_finish, has_clocks, has_multi, unsettled, a.*,
    reduce(sequence(1, {{.Rules.Depth}}), ARRAY[element_at(tree, a.id)],
      (chain, level) -> if(cardinality(chain) = level AND element_at(tree, chain[level].parent) IS NOT NULL,
        chain || ARRAY[element_at(tree, chain[level].parent)], chain), chain -> chain) AS chain
  FROM settled LEFT JOIN UNNEST(acts)
    AS a(id, name, service, db_system, op, declared, version, targets, copy_source, kind, stream, sent, received, sends) ON true
),
keyed AS (
  SELECT *, has_clocks OR coalesce(kind = 5 AND element_at(chain, 2).polls, false) AS whole,
    CAST(concat(
      if(op <> '' AND declared <> '',
        ARRAY[ROW(declared, op = 'read', op <> 'read', op IN ('request', 'acquire', 'apply'), {{whole "version"}})],
        transform(coalesce(targets, ARRAY[]), t -> ROW(
          coalesce(nullif(declared, ''), if(t.tail IS NULL, t.head, t.head || {{template "ruled key" .}} || t.tail)),
          t.reads, t.changes, t.locks, {{whole "version"}}))),
      if(copy_source <> '', ARRAY[ROW(copy_source, true, false, false, NULL)], ARRAY[]),
      filter(ARRAY[{{template "ruled access" .}}], t -> t IS NOT NULL)
    ) AS array({{template "touch"}})) AS touches
  FROM chained
)
{{end}}

{{define "scope"}}(regexp_replace(c[1], '(sql|operation)$') || '.'){{end}}
{{define "sent"}}filter(ARRAY[if(sends, message), named_send], n -> n IS NOT NULL){{end}}
{{define "received"}}filter(ARRAY[if(receives, message), named_receive] || transform(link_traces, t -> 'trace ' || nullif(t, trace)), n -> n IS NOT NULL){{end}}

{{/* The traces that offer any of some tags, with the tags that each needs fetched beside it:
     all senders of its messages, and the whole history of its locks and versions. It follows
     the traces that took its messages. */}}
{{define "members"}}
WITH {{template "keyed" .}},
tagged AS (
  SELECT trace, arbitrary(span_count) AS span_count, bool_or(has_multi) AS has_multi,
    flatten(array_agg(concat(transform(touches, t -> 'key ' || t.key), ARRAY[stream], coalesce(sent, ARRAY[]),
      transform(coalesce(received, ARRAY[]), n -> 'after ' || n)))) || ARRAY['trace ' || trace] AS offers,
    flatten(array_agg(concat(coalesce(received, ARRAY[]), coalesce(sent, ARRAY[]),
      transform(filter(touches, t -> t.locks OR t.version IS NOT NULL), t -> 'key ' || t.key)))) AS needs,
    flatten(array_agg(transform(coalesce(sent, ARRAY[]) || ARRAY[if(sends, 'trace ' || trace)], n -> 'after ' || n))) AS follows
  FROM keyed GROUP BY trace
)
SELECT json_format(CAST(ARRAY[CAST(trace AS json), CAST({{tag "'trace ' || trace"}} AS json),
  CAST(arbitrary(span_count) AS json), CAST(bool_or(has_multi) AS json),
  CAST(array_agg(offer) AS json), CAST({{tags "arbitrary(needs)"}} AS json), CAST({{tags "arbitrary(follows)"}} AS json)] AS json))
FROM tagged CROSS JOIN UNNEST({{tags "offers"}} || if(has_multi, ARRAY[{{bind .MultiTag}}], ARRAY[])) AS o(offer)
WHERE offer IN (SELECT * FROM UNNEST(CAST(json_parse({{bindJSON .Wanted}}) AS array(varchar))))
GROUP BY trace
{{end}}
