package sqltext

import (
	"github.com/causal/causal/analysis/internal/adapter/table"
	"github.com/causal/causal/analysis/internal/history"
)

// cutTop splits off SQL Server's leading "TOP (n)".
func cutTop(ts tokens) (count, rest tokens) {
	next := ts.at(1)
	if !ts.starts("top") || next.kind != number && next.kind != parameter && next.kind != opaque && !next.is("(") {
		return nil, ts
	}
	end := 2 + next.inside
	if ts.at(end).is("percent") {
		return ts[1 : end+1], ts[end+1:]
	}
	return ts[1:end], ts[end:]
}

// limit applies TOP, LIMIT, FETCH and OFFSET to r.
func (p *parser) limit(r *relation, top tokens, cs clauses, s *scope) {
	count, offset := top, cs.get("offset")
	if limit := cs.get("limit"); limit != nil {
		if first, second := limit.cut(","); len(second) > 0 { // MySQL's "LIMIT offset, count"
			offset, limit = first, second[1:]
		}
		count = limit
	}
	if fetch := cs.get("fetch"); fetch != nil {
		p.require(fetch.has("only", "ties"))
		if count, _ = fetch.from(1).cut("row", "rows"); len(count) == 0 {
			count = tokens{{kind: number, text: "1"}}
		}
	}
	order := cs.get("order").from(1)
	unordered := len(order) == 0 || order.starts("(", "select") && order[0].inside == 3 // (SELECT NULL)
	if _, direction := order.cut("desc"); !unordered && (len(direction) > 0 || !isByID(order, s)) {
		r.Order = history.Chosen
	} else if !unordered {
		r.Order = history.ByID
	}
	if offset != nil {
		offset, _ = offset.cut("row", "rows")
		skipped, _ := operand(offset)
		// Prisma binds an offset, nearly always 0, to every query. Paging needs an order.
		r.Some = r.Some || skipped.Text != "0" && (skipped.Known || !unordered)
		p.require(!offset.dangles())
	}
	if count == nil || count.starts("all") {
		return
	}
	p.require(len(count) > 0)
	r.limited = true
	switch n, ok := operand(count); {
	case !ok:
	case !n.Known:
		r.Single, r.Limit = r.Single || unordered || isByID(order, s), n
	default:
		if r.Single = r.Single || table.AsksForOne(n.Text, !unordered); !r.Single {
			r.Order = history.Chosen
		}
	}
}

func isByID(order tokens, s *scope) bool {
	key, direction := order.cut("asc", "desc")
	if len(direction) > 1 {
		return false
	}
	if c, ok := s.column(key); ok {
		return c.name == "id"
	}
	_, name, _ := columnName(key)
	return name == "id"
}
