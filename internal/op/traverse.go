package op

// TopologicalSort returns valid roots and all that they depend on, inputs first.
func TopologicalSort(roots ...Expr) []Expr { return PostOrder(roots, Expr.Inputs) }

// PostOrder returns the nodes of an acyclic graph that are reachable from roots, in
// depth-first post-order. It keeps an explicit stack, so chains may have any length.
func PostOrder[N comparable](roots []N, getInputs func(N) []N) []N {
	type frame struct {
		node    N
		pending []N
	}
	var order []N
	visited := map[N]bool{}
	stack := []frame{{pending: roots}}
	for len(stack) > 1 || len(stack[0].pending) > 0 {
		top := &stack[len(stack)-1]
		if len(top.pending) == 0 {
			order, stack = append(order, top.node), stack[:len(stack)-1]
			continue
		}
		next := top.pending[0]
		top.pending = top.pending[1:]
		if !visited[next] {
			visited[next] = true
			stack = append(stack, frame{next, getInputs(next)})
		}
	}
	return order
}
