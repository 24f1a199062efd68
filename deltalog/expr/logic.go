package expr

import (
	"math"
	"slices"
	"strings"
)

// condition refuses what is not a boolean, as Spark does.
func (b *binder) condition(n *node) *node {
	if n.typ.kind > kindBool {
		return b.fail(Unsupported, "needs a boolean, not %s", n.typ)
	}
	return b.cast(n, boolType)
}

func (b *binder) not(n *node) *node {
	return b.apply(boolType, func(out *vector, in []*vector) {
		copy(out.states, in[0].states)
		r := values[int64](out)
		for i, v := range values[int64](in[0]) {
			r[i] = v ^ 1
		}
	}, b.condition(n))
}

func (b *binder) isNull(n *node) *node {
	return b.apply(boolType, func(out *vector, in []*vector) {
		r := values[int64](out)
		for i, s := range in[0].states {
			r[i], out.states[i] = truth(s == null), failIf(s.failed(), s)
		}
	}, n)
}

// connect builds AND or OR.
func (b *binder) connect(op string, left, right *node) *node {
	decisive := truth(op == "or")
	return b.apply(boolType, func(out *vector, in []*vector) {
		x, y, r, second := values[int64](in[0]), values[int64](in[1]), values[int64](out), in[1].states
		for i, s := range in[0].states {
			switch t := second[i]; {
			case s|t == valid: // spares a branch on the values, which cannot be predicted
				r[i] = (x[i] + y[i] + decisive) >> 1
			case s.failed() || s == valid && x[i] == decisive:
				r[i] = decisive
			case t.failed() || t == valid && y[i] == decisive:
				r[i], s = decisive, t
			default:
				s = null
			}
			out.states[i] = s
		}
	}, b.condition(left), b.condition(right))
}

// unify casts all nodes to the type at which they meet.
func (b *binder) unify(nodes ...*node) ([]*node, sqlType) {
	var t sqlType
	for _, n := range nodes {
		var ok bool
		if t, ok = wider(t, n.typ); !ok {
			b.refuseTypes(nodes...)
		}
	}
	unified := make([]*node, len(nodes))
	for i, n := range nodes {
		unified[i] = b.cast(n, t)
	}
	return unified, t
}

// outcomes is the set of orders for which a comparison holds.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
)

func (o outcomes) holds(order int) int64 { return int64(o>>(uint(order+1)&3)) & 1 }

var comparisons = map[string]outcomes{
	"=": equal, "==": equal, "<=>": equal, "<>": less | greater, "!=": less | greater,
	"<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

// orderFloats puts NaN above everything else and equal to itself, as Spark does.
func orderFloats(x, y float64) int {
	if math.IsNaN(x) || math.IsNaN(y) {
		return int(truth(math.IsNaN(x)) - truth(math.IsNaN(y)))
	}
	return int(truth(x > y) - truth(x < y))
}

func comparer(t sqlType, want outcomes) kernel {
	switch t.kind {
	case kindFloat, kindDouble:
		return binary(func(x, y float64) (int64, state) { return want.holds(orderFloats(x, y)), valid })
	case kindDecimal:
		return binary(func(x, y decimal) (int64, state) { return want.holds(x.Cmp(y)), valid })
	case kindString, kindBinary:
		return binary(func(x, y string) (int64, state) { return want.holds(strings.Compare(x, y)), valid })
	}
	return func(out *vector, in []*vector) {
		x, y, r, second := values[int64](in[0]), values[int64](in[1]), values[int64](out), in[1].states
		for i, s := range in[0].states {
			r[i], out.states[i] = want.holds(int(truth(x[i] > y[i])-truth(x[i] < y[i]))), either(s, second[i])
		}
	}
}

func (b *binder) compare(op string, left, right *node) *node {
	left, right = b.narrowLiteral(left, right), b.narrowLiteral(right, left)
	args, t := b.unify(left, right)
	// Spark rounds the decimal here, unless one of its rewrites happens to come first.
	if t.kind == kindDecimal && t.scale < max(left.typ.scale, right.typ.scale) &&
		(left.literal && right.typ.integral() || right.literal && left.typ.integral()) {
		return b.refuseTypes(left, right)
	}
	plain := comparer(t, comparisons[op])
	if op != "<=>" {
		return b.apply(boolType, plain, args...)
	}
	return b.apply(boolType, func(out *vector, in []*vector) {
		plain(out, in)
		r := values[int64](out)
		for i, s := range out.states {
			if s != valid {
				r[i], out.states[i] = truth(in[0].states[i] == in[1].states[i]), firstFailure(in, i)
			}
		}
	}, args...)
}

func (b *binder) in(args []*node) *node {
	args, t := b.unify(args...)
	subject, list := args[0], args[1:]
	if b.err == nil && !slices.ContainsFunc(list, func(n *node) bool { return n.constant == nil || n.constant.states[0] != valid }) {
		switch {
		case t.kind == kindString:
			return b.apply(boolType, member[string](list), subject)
		case t.integral() || t.temporal():
			return b.apply(boolType, member[int64](list), subject)
		}
	}
	// With a NULL subject, each equality is NULL without a look at its item.
	found := constant(boolType, int64(0))
	for _, item := range list {
		found = b.connect("or", found, b.compare("=", subject, item))
	}
	return found
}

func member[T comparable](list []*node) kernel {
	items, set := make([]T, len(list)), map[T]bool{}
	for i, n := range list {
		items[i] = values[T](n.constant)[0]
		set[items[i]] = true
	}
	const quickerToScan = 8
	if len(items) <= quickerToScan {
		return unary(func(v T) (int64, state) { return truth(slices.Contains(items, v)), valid })
	}
	return unary(func(v T) (int64, state) { return truth(set[v]), valid })
}

// caseWhen takes pairs of a condition and a result, then the result for all other rows.
func (b *binder) caseWhen(args []*node) *node {
	last := len(args) - 1
	var conditions, results []*node
	for i := 0; i < last; i += 2 {
		conditions, results = append(conditions, b.condition(args[i])), append(results, args[i+1])
	}
	results, t := b.unify(append(results, args[last])...)
	chosen := results[len(conditions)]
	for i, condition := range slices.Backward(conditions) {
		chosen = b.apply(t, choose, condition, results[i], chosen)
	}
	return chosen
}

func choose(out *vector, in []*vector) {
	holds := values[int64](in[0])
	for i, s := range in[0].states {
		switch {
		case s.failed():
			out.states[i] = s
		case s == valid && holds[i] == 1:
			out.copyRow(i, in[1], i)
		default:
			out.copyRow(i, in[2], i)
		}
	}
}

func (b *binder) coalesce(args []*node) *node {
	args, t := b.unify(args...)
	return b.apply(t, func(out *vector, in []*vector) {
		for i := range out.states {
			from := 0
			for from < len(in)-1 && in[from].states[i] == null {
				from++
			}
			out.copyRow(i, in[from], i)
		}
	}, args...)
}

// extreme builds greatest or least, which pass over NULLs and turn no text into other types.
func (b *binder) extreme(better outcomes, args []*node) *node {
	unified, t := b.unify(args...)
	if t != stringType && slices.ContainsFunc(args, func(n *node) bool { return n.typ == stringType }) {
		return b.refuseTypes(args...)
	}
	best := unified[0]
	for _, next := range unified[1:] {
		wins := b.connect("or", b.isNull(best), b.apply(boolType, comparer(t, better), next, best))
		best = b.apply(t, choose, wins, next, best)
	}
	return best
}
