{{/* The user's rules, as package access applies them. Each is read within "keyed". */}}

{{define "selects"}}({{with .Span}}regexp_like(name, {{bind .}}) AND {{end}}{{with .Service}}(service = '' OR regexp_like(service, {{bind .}})) AND {{end}}true){{end}}

{{define "declaring"}}(false{{range .Rules.Accesses}} OR is_span AND {{template "selects" .}}{{end}}){{end}}

{{define "matching path"}}element_at(filter(chain, n -> n.path <> '' AND regexp_like(n.path, {{bind .}})), 1).path{{end}}

{{/* A rule's key, resource or version, or NULL if a placeholder has no value. */}}
{{define "filled"}}(CAST('' AS varchar){{range .}} || {{if .Group}}regexp_extract({{template "matching path" .Path}}, {{bind .Path}}, {{.Group}})
  {{- else if .Variable}}element_at(element_at(filter(chain, n -> element_at(n.variables, {{bind .Variable}}) IS NOT NULL), 1).variables, {{bind .Variable}})
  {{- else}}{{bind .Text}}{{end}}{{end}}){{end}}

{{define "applies"}}{{template "selects" .}}{{with .Path}} AND {{template "matching path" .}} IS NOT NULL{{end}}{{end}}

{{define "ruled key"}}coalesce({{range .Rules.Keys}}
  if({{template "applies" .}}{{with .Table}} AND regexp_like(lower(t.db_table), {{bind .}}){{end}}
    {{- with .System}} AND regexp_like(db_system, {{bind .}}){{end}}, {{template "filled" .Key}}), {{end}}CAST(NULL AS varchar), NULL){{end}}

{{define "ruled access"}}coalesce({{range .Rules.Accesses}}
  if({{template "applies" .}} AND {{template "filled" .Key}} IS NOT NULL,
    CAST(ROW({{template "filled" .Key}}, {{.Reads}}, NOT {{.Reads}}, {{.Locks}},
      element_at(transform(ARRAY[{{template "filled" .Version}}], v -> {{whole "v"}}), 1)) AS {{template "touch"}})), {{end}}CAST(NULL AS {{template "touch"}}), NULL){{end}}
