{{/* Each record with the statement that it ran. It follows access.addStatement. An SQL
     statement's shape is its tokens with the literals blanked, and is read locally. */}}
{{define "statements"}}
{{template "records" .}},
stores AS (
  SELECT *, is_span AND any_match(map_keys(attrs), k -> starts_with(k, 'db.') OR starts_with(k, 'aws.s3.')) AS has_store,
    lower({{text "db.system.name" "db.system"}}) AS db_system, {{text "db.query.text" "db.statement"}} AS statement,
    {{text "db.operation.name" "db.operation"}} AS db_operation
  FROM records
),
sorted AS (
  SELECT *, CASE
    WHEN NOT has_store THEN ''
    WHEN db_system IN ('redis', 'valkey') THEN 'redis'
    WHEN {{text "aws.s3.bucket" "aws.s3.key"}} <> '' THEN 's3'
    WHEN statement = '' OR db_system IN ('mongodb', 'dynamodb', 'aws.dynamodb', 'elasticsearch', 'opensearch', 'memcached', 'couchdb', 'etcd', 'neo4j')
      THEN 'operation'
    WHEN regexp_like(lower(name), '^prepare|prepare$|^sql\.rows$') THEN ''
    ELSE 'sql' END AS store
  FROM stores
),
lexed AS (
  SELECT *, CASE
    WHEN store <> 'sql' THEN NULL
    -- Dialects differ on where these end a string or begin a comment, so such text is its own shape.
    WHEN regexp_like(statement, '\\''|\$[A-Za-z_]*\$|/\*[^*]*/\*|\\"')
      OR db_system IN ('mysql', 'mariadb') AND regexp_like(statement, '^(?:[^''#]|''[^'']*'')*#') THEN ARRAY[statement || ' ']
    ELSE regexp_extract_all(statement, '(?s)/\*.*?\*/|--[^\n]*|"[^"]*"|`[^`]*`|(?:''[^'']*'')+|[$:@?]?[\w.$]+|\s+|.')
    END AS tokens
  FROM sorted
),
shaped AS (
  SELECT *, transform(tokens, t -> CASE
    WHEN t IN ('0', '''0''', '''''', '''?''') THEN t
    WHEN regexp_like(t, '\A[0-9]+\z') THEN '1'
    WHEN regexp_like(t, '(?s)\A''.*''\z') THEN if(strpos(t, '\') > 0, '''\1''', '''1''')
    WHEN regexp_like(t, '(?s)\A/\*.*\*/\z') THEN '/**/'
    ELSE t END) AS shape
  FROM lexed
),
statements AS (
  SELECT *, from_big_endian_64(xxhash64(to_utf8(db_system || json_format(CAST(shape AS json))))) AS shape_id FROM shaped
)
{{end}}

{{define "shapes"}}
WITH {{template "statements" .}}
SELECT json_format(CAST(CAST(ROW(shape_id, arbitrary(db_system), arbitrary(shape))
  AS ROW(id bigint, system varchar, tokens array(varchar))) AS json))
FROM statements WHERE shape_id IS NOT NULL GROUP BY shape_id
LIMIT {{bind .Limit}}
{{end}}

{{/* A target is a key that a statement may touch. With a tail, the key is hidden, and a key
     rule's text goes between head and tail. Without a head, nothing can name it. */}}
{{define "target"}}ROW(head varchar, tail varchar, db_table varchar, reads boolean, changes boolean, locks boolean){{end}}

{{/* Adds each record's targets, and a B or C for each transaction that it begins or closes. */}}
{{define "targets"}}
{{template "statements" .}},
plans AS (
  SELECT * FROM UNNEST(CAST(json_parse({{bindJSON .Plans}}) AS array(ROW(a bigint, b varchar, c array(ROW(
    db_table varchar, head varchar, changes boolean, parts array(ROW(label varchar, token integer, parameter varchar))))))))
    AS p(shape_id, sql_marks, sql_rows)
),
split AS (
  SELECT s.*, sql_marks, sql_rows,
    if(store = 'redis', regexp_replace(regexp_replace(coalesce(nullif(statement, ''), nullif(db_operation, ''), name),
      '\[\d+ other arguments\]', '? ? ? ? ?'), {{bind .RedisBreak}}, chr(10) || '$1'), '') AS redis_text,
    try(CAST(json_parse(nullif({{text "pgx.query.parameters" "db.postgresql.values"}}, '')) AS array(json))) AS listed,
    regexp_replace(regexp_extract({{text "url.path" "http.target" "url.full" "http.url"}}, '^[^?]*'), '^[^/][^/]*://[^/]*/?', '/') AS path
  FROM statements s LEFT JOIN plans p ON p.shape_id = s.shape_id
),
worded AS (
  SELECT *, if(store = 'redis', transform(split(redis_text, chr(10)), line ->
      split(regexp_replace(trim(line), '^([^\s;]+)[\s;]+', '$1 '), ' ')), ARRAY[]) AS commands,
    if(regexp_like(redis_text, '(?im)^\s*eval(_ro)?\s'), regexp_split(trim(redis_text), '\s+'), ARRAY[]) AS script,
    map_from_entries(if(store = 'sql' AND all_match(listed, v -> regexp_like(json_format(v), '^("|null)')),
      zip(transform(sequence(0, least(cardinality(listed), 9999)), i -> CAST(i AS varchar)), CAST(slice(listed, 1, 9999) AS array(varchar))), ARRAY[])) AS by_position,
    if(store = 'sql', transform(filter(map_entries(attrs), e -> starts_with(e[1], 'db.query.parameter.')),
      e -> ROW(lower(ltrim(substr(e[1], 20), '@:')), e[2])), ARRAY[]) AS by_name
  FROM split
),
valued AS (
  SELECT *,
    transform(commands, words -> element_at(CAST(json_parse({{bindJSON .RedisPlaces}})
      AS map(varchar, ROW(first integer, step integer, most integer, counted boolean, whole boolean, reads boolean, changes boolean))), upper(words[1]))) AS places,
    -- A hidden value is a NUL.
    transform(sql_rows, r -> array_join(transform(r.parts, p -> p.label || CASE
      WHEN p.token > 0 THEN if(starts_with(tokens[p.token], ''''),
        replace(substr(tokens[p.token], 2, length(tokens[p.token]) - 2), '''''', ''''), tokens[p.token])
      WHEN p.token < 0 THEN ''
      ELSE coalesce(nullif(coalesce(element_at(filter(by_name, e -> e[1] = p.parameter), 1)[2], element_at(by_position, p.parameter)), ''), chr(0))
      END), ',')) AS row_keys
  FROM worded
),
inferred AS (
  SELECT *, {{template "redis" .}} AS redis_targets, {{template "sql" .}} AS sql_targets, {{template "others" .}} AS other_targets,
    CASE
      WHEN store = 'redis' THEN array_join(transform(commands, words ->
        CASE WHEN upper(words[1]) = 'MULTI' THEN 'B' WHEN upper(words[1]) IN ('EXEC', 'DISCARD') THEN 'C' END), '')
      WHEN store = 'sql' THEN coalesce(sql_marks, '')
      WHEN store = 'operation' OR NOT has_store AND kind = 3 AND regexp_like(name, '^(sql|Transaction\.)') THEN
        coalesce(element_at(MAP(ARRAY['begin', 'begin_tx', 'begintx', 'commit', 'rollback'], ARRAY['B', 'B', 'B', 'C', 'C']),
          lower(regexp_extract(coalesce(nullif(db_operation, ''), name), '[^.:-]*$'))), '')
      ELSE '' END AS marks
  FROM valued
),
targets AS (SELECT *, concat(redis_targets, sql_targets, other_targets) AS targets FROM inferred)
{{end}}

{{define "redis"}}
CAST(concat(
  flatten(zip_with(commands, places, (words, p) -> if(p IS NULL OR p.counted AND element_at(words, p.first + 1) = '0', ARRAY[], transform(
    CASE
      WHEN cardinality(words) < p.first + 2 THEN ARRAY['']
      WHEN p.whole THEN ARRAY[array_join(slice(words, 2, cardinality(words)), ' ')]
      WHEN p.step = 2 THEN regexp_extract_all(array_join(slice(words, 2, cardinality(words)), ' ') || ' ', '([^ ]*) (?:[^ ]* )?', 1)
      ELSE slice(words, p.first + 2, CASE
        WHEN p.counted THEN greatest(1, coalesce(try_cast(words[p.first + 1] AS integer), 1))
        WHEN p.most > 0 THEN p.most ELSE cardinality(words) END)
    END,
    key -> if(regexp_like(key, '(^|[^A-Za-z0-9])\?([^A-Za-z0-9]|$)|^(\.\.\.)?$'),
      ROW('', '', '', p.reads, p.changes, {{template "locking"}}),
      ROW(key, NULL, '', p.reads, p.changes, {{template "locking"}})))))),
  -- A script's keys follow a number that Lua would not expect there.
  flatten(transform(
    filter(zip(script, ARRAY[''] || script, sequence(1, least(cardinality(script), 9000) + 1)), w -> try_cast(w[1] AS smallint) > 0
      AND NOT regexp_like(w[2], '([-+*/%^#<>=~,({]|\b(return|and|or|not|if|elseif|while|until|in))$')),
    w -> transform(slice(script, w[3] + 1, CAST(w[1] AS smallint)), key -> ROW(key, NULL, '', true, true, false)))),
  if(cardinality(script) > 0 AND contains(script, '?'), ARRAY[ROW('', '', '', true, true, false)], ARRAY[])
) AS array({{template "target"}}))
{{end}}

{{define "locking"}}upper(words[1]) = 'SETNX' OR upper(words[1]) = 'SET' AND cardinality(words) > 5{{end}}

{{define "sql"}}
CAST(coalesce(zip_with(sql_rows, row_keys, (r, key) -> CASE
  WHEN key = '' THEN ROW(NULL, NULL, r.db_table, NOT r.changes, r.changes, false)
  WHEN strpos(key, chr(0)) = 0 THEN ROW(r.head || key, NULL, r.db_table, NOT r.changes, r.changes, false)
  WHEN strpos(key, chr(0), 2) > 0 THEN ROW(r.head, '', r.db_table, NOT r.changes, r.changes, false)
  ELSE ROW(r.head || split_part(key, chr(0), 1), split_part(key, chr(0), 2), r.db_table, NOT r.changes, r.changes, false)
END), ARRAY[]) AS array({{template "target"}}))
{{end}}

{{define "others"}}
CAST(CASE
  WHEN store = 's3' THEN transform(ARRAY[ROW({{text "aws.s3.bucket"}}, {{text "aws.s3.key"}},
      NOT regexp_like(coalesce(nullif({{text "rpc.method"}}, ''), name), '(Get|Head|List)\w*$'))],
    o -> ROW(o[1] || '/' || o[2], if(o[2] = '', ''), o[1], NOT o[3], o[3], false))
  WHEN store = 'operation' THEN transform(filter(ARRAY[ROW(
      regexp_replace({{text "db.collection.name" "db.sql.table" "db.mongodb.collection" "aws.dynamodb.table_names"}}, '^[\[\]"]+|[\[\]"]+$'),
      lower(regexp_extract({{text "db.operation.name" "db.operation" "rpc.method"}}, '[^/]*$')))],
    o -> regexp_like(o[2], '^(select|find|get|set|put|replace|update|delete|incr|decr)')),
    o -> ROW(if(o[1] = '', '', o[1] || ':'), '', o[1], true, NOT regexp_like(o[2], '^(select|find|findone|get\w*)$'), false))
  {{if .HTTP}}
  WHEN is_span AND path <> '' THEN transform(
    filter(ARRAY[upper({{text "http.request.method" "http.method"}})], method -> method IN ('GET', 'PUT', 'PATCH', 'DELETE')),
    method -> ROW(path, NULL, '', method = 'GET', method <> 'GET', false))
  {{end}}
  ELSE ARRAY[] END AS array({{template "target"}}))
{{end}}
