package sqltext

import "testing"

func TestControls(t *testing.T) { check(t, controls) }

var controls = []example{
	// Transactions.
	{"", " -- nothing", ""},
	{"", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; COMMIT AND CHAIN; END; start transaction; abort",
		"begin repeatable read; commit; begin; commit; begin; rollback"},
	{"", `savepoint "A"; rollback transaction to savepoint a; release savepoint a; rollback work`,
		"savepoint a; rollback-to a; release a; rollback"},
	{"mssql", "SET TRANSACTION ISOLATION LEVEL SNAPSHOT BEGIN TRAN SAVE TRANSACTION [a] UPDATE t SET n = 1 SELECT n FROM t ROLLBACK TRAN a IF @@TRANCOUNT > 0 COMMIT TRAN",
		"isolation snapshot session; begin; savepoint a; update t {n=1}; select t (n); rollback-to a; commit"},
	{"mssql", "with c as (select n from t) insert into u select n from c union all select 1 delete from v",
		"insert u + select t (n); delete v"},
	{"mssql", "declare @n int = (select n from t where id = 1) select @n = m from u", "select t id=1 (n); select u (m)"},
	{"postgresql", "set transaction isolation level serializable; set session characteristics as transaction isolation level read committed; set default_transaction_isolation to 'repeatable read'",
		"isolation serializable; isolation read committed session; isolation repeatable read session"},
	{"mysql", "set names utf8, @@session.transaction_isolation = 'READ-COMMITTED'; set @@transaction_isolation = 'SERIALIZABLE'; set global transaction isolation level serializable",
		"isolation read committed session; isolation serializable; none"},

	// Schemas.
	{"", "set local search_path = \"Acme\", public; set search_path to \"$user\", b; set schema 'c'; reset search_path; use `d`",
		"schema acme; schema b; schema c; schema _; database d"},
	{"", "select pg_catalog.set_config('search_path', 'a, public', false); select set_config('search_path', $1, true)",
		"schema a; schema <0>"},

	// Advisory locks.
	{"", "select pg_advisory_xact_lock(hashtext($1::text)::bigint); select pg_try_advisory_lock_shared(1, 2) as ok",
		"lock(<0>) until-commit; lock(1,2) shared try"},
	{"", "select pg_advisory_unlock(-7); select pg_advisory_unlock_all(); select * from pg_try_advisory_xact_lock(3)",
		"lock(-7) release; lock() release; lock(3) try until-commit"},
	{"mysql", "select get_lock('a', 10); select release_lock(?); do release_lock('b')",
		"lock(a) try; lock(<0>) release; lock(b) release"},
	{"mssql", "exec @r = sp_getapplock @Resource = N'a', @LockMode = 'Exclusive'; exec sys.sp_getapplock @k, 'Shared', 'Session', 0; exec sp_releaseapplock 'a', 'Session'",
		"lock(a) until-commit; lock(<k>) shared try; lock(a) release"},

	// No rows.
	{"", "select 1; select version(), current_user; select nextval('s'); show all; set time zone 'UTC'; explain delete from t",
		"none; none; none; none; none; none"},
	{"mysql", "select @@session.sql_mode, last_insert_id() from dual", "none"},
	{"", "select format_type(a.atttypid, 1) from pg_attribute a; select * from information_schema.tables; select * from sqlite_master; select * from sys.tables",
		"none; none; none; none"},
	{"", "create trigger g after insert on t begin delete from u; end", "none"},

	// Anything may happen.
	{"", "call reserve(1); select reserve(1); select * from reserve(1); do $$ begin delete from t; end $$; exec reserve 1",
		"unknown; unknown; unknown; unknown; unknown"},
	{"mssql", "if exists (select 1 from t where id = 1) update t set n = 1 else insert into u (n) values (1)",
		"unknown update t + update u"},
	{"", "merge into t using u on t.k = u.k when matched then delete", "unknown update t"},
	{"", "SQL query too large to remove sensitive data ...", "unknown"},

	// Cut off.
	{"", `update "" set`, "unknown"},
	{"", "select a from s.t join u on u.k = t.k where id = 12...", "unknown read select s.t + select u"},
	{"", "select t.a, t.b", "unknown read"},
	{"", "select a from sto...", "unknown read"},
	{"", "update t set a = 1 where id in (1, 2", "unknown update t"},
	{"", "with x as (select a from t where", "unknown update t"},
}
