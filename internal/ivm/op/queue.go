package op

// queue orders the flushes of a step by rank. A plan ranks each node above its inputs,
// so an operator is flushed once, after all that feeds it.
//
// It is a binary heap. container/heap would allocate for each task.
type queue struct {
	tasks []task
}

type task struct {
	rank    int
	flusher flusher
	scope   *Scope
}

func (q *queue) push(t task) {
	q.tasks = append(q.tasks, t)
	for i := len(q.tasks) - 1; i > 0; {
		parent := (i - 1) / 2
		if q.tasks[parent].rank <= q.tasks[i].rank {
			return
		}
		q.tasks[parent], q.tasks[i] = q.tasks[i], q.tasks[parent]
		i = parent
	}
}

func (q *queue) pop() task {
	first, last := q.tasks[0], len(q.tasks)-1
	q.tasks[0] = q.tasks[last]
	q.tasks[last] = task{}
	q.tasks = q.tasks[:last]
	for i := 0; ; {
		child := 2*i + 1
		if child+1 < last && q.tasks[child+1].rank < q.tasks[child].rank {
			child++
		}
		if child >= last || q.tasks[i].rank <= q.tasks[child].rank {
			return first
		}
		q.tasks[child], q.tasks[i] = q.tasks[i], q.tasks[child]
		i = child
	}
}
