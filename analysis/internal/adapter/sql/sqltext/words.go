package sqltext

import "strings"

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// operatorWords are the keywords that something must follow.
	operatorWords = setOf(`and or xor not is in like ilike rlike regexp glob similar to between escape div
		case when then else as distinct from where select on using join set by having exists any all some
		interval array binary collate over`)

	// closingWords are the keywords that can end an expression.
	closingWords = setOf(`null true false default end asc desc isnull notnull
		current_timestamp current_date current_time localtimestamp localtime
		current_user session_user current_schema current_catalog current_role`)

	// notAliases are the keywords that may follow a table's name.
	notAliases = setOf(`inner left right full cross natural outer straight_join with use force ignore
		indexed tablesample partition values value output`)

	// Functions that give a count, a sum or the like, and no row.
	aggregates = setOf("count count_big sum total avg min max bool_and bool_or every")

	clocks = setOf(`now current_timestamp localtimestamp current_date clock_timestamp statement_timestamp
		transaction_timestamp utc_timestamp sysdate getdate getutcdate sysdatetime sysutcdatetime sysdatetimeoffset`)

	// Functions whose first argument is a keyword.
	keywordFirst = setOf("extract dateadd datediff_big datepart datename timestampadd timestampdiff")

	// Functions that may be given a whole row by its table's alias.
	takesRows = setOf("row_to_json to_json to_jsonb json_agg jsonb_agg")

	harmless = setOf(`version database schema user current_database current_schema current_schemas current_user
		current_setting set_config connection_id last_insert_id last_insert_rowid scope_identity changes
		total_changes row_count found_rows nextval currval lastval setval sleep txid_current
		serverproperty databasepropertyex db_name schema_name object_id is_free_lock is_used_lock
		applock_mode applock_test gen_random_uuid uuid_generate_v4 uuid newid random rand
		cast convert convert_tz coalesce nullif ifnull if iif greatest least row concat lower upper length
		substring trim replace format abs round floor ceil md5 crc32 hashtext hashtextextended
		date datetime strftime timezone timediff date_trunc unix_timestamp unnest generate_series
		string_split openjson array_agg string_agg obj_description`)

	harmlessPrefixes = []string{"pg_", "json", "to_", "array_", "sqlite_", "inet_", "has_", "postgis_"}

	catalogSchemas = setOf("pg_catalog information_schema performance_schema mysql sys crdb_internal")
)

// isHarmless reports whether a function is known to touch no row.
func isHarmless(function string) bool {
	for _, prefix := range harmlessPrefixes {
		if strings.HasPrefix(function, prefix) {
			return true
		}
	}
	return harmless[function] || aggregates[function] || clocks[function] || keywordFirst[function]
}

// isCatalog reports whether a table is the store's own.
func isCatalog(schema, name string) bool {
	return catalogSchemas[schema] || strings.HasPrefix(name, "sqlite_") ||
		schema == "" && (strings.HasPrefix(name, "pg_") || name == "dual")
}
