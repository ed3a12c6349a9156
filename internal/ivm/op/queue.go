package op

// settler is an operator that gathers changes and pushes them later, in one
// batch. Until then its Fetch yields the rows as they were.
type settler interface {
	settle()
}

// queue orders settlers by rank. A plan ranks each node above its inputs, so an
// operator settles once in a step, after all that feeds it.
//
// It is a binary heap. container/heap would allocate for each task.
type queue struct {
	tasks []task
}

type task struct {
	rank    int
	settler settler
}

func (q *queue) push(rank int, s settler) {
	q.tasks = append(q.tasks, task{rank, s})
	for i := len(q.tasks) - 1; i > 0; {
		parent := (i - 1) / 2
		if q.tasks[parent].rank <= q.tasks[i].rank {
			return
		}
		q.tasks[parent], q.tasks[i] = q.tasks[i], q.tasks[parent]
		i = parent
	}
}

func (q *queue) pop() settler {
	first, last := q.tasks[0].settler, len(q.tasks)-1
	q.tasks[0], q.tasks[last] = q.tasks[last], task{}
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
