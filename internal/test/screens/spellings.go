package screens

// These are other ways in which applications write a tag filter, a list of ids and a search.

const tag = `'own' || ?1`

// relist puts a list of ids in the data of issue 1, and changes a row that is in it.
var relist = []string{
	`UPDATE issue SET data = json_set(data, '$.list', json('[20, 21, "20"]')) WHERE id = 1`, vote[0], vote[1],
	`UPDATE issue SET data = json_remove(data, '$.list') WHERE id = 1`,
}

func byTag(name, test string) Screen {
	return Screen{Name: "json/by " + name, Writes: issue, Personal: true, SQL: `SELECT id FROM issue WHERE ` + test + ` ORDER BY id`}
}

func byList(name, sql string) Screen {
	return Screen{Name: "json/stored list, " + name, Writes: relist, Personal: true, SQL: sql}
}

func init() {
	const listed = `i.id IN (SELECT value FROM json_each(p.data, '$.list'))`
	All = append(All,
		byTag("a key in a tree", `EXISTS (SELECT 1 FROM json_tree(data) WHERE key = 'assignee' AND value = ?1)`),
		byTag("a function of a tag", `EXISTS (SELECT 1 FROM json_each(tags) WHERE type = 'text' AND lower(atom) = lower(`+tag+`))`),
		byTag("a count of tags", `(SELECT count(*) FROM json_each(tags) WHERE value = `+tag+`) > 0`),
		byTag("joined tags", `EXISTS (SELECT 1 FROM json_each(tags) a JOIN json_each(json_array(`+tag+`)) b ON a.value = b.value)`),

		byList("IN", `SELECT id, votes FROM issue
  WHERE id IN (SELECT value FROM json_each((SELECT data FROM issue WHERE id = ?1), '$.list')) ORDER BY id`),
		byList("joined", `SELECT i.id, i.votes FROM issue p JOIN issue i ON `+listed+` WHERE p.id = ?1 ORDER BY i.id`),
		byList("summed", `SELECT (SELECT sum(votes) FROM issue i WHERE `+listed+`) FROM issue p WHERE id = ?1`),
		byList("EXISTS", `SELECT id, votes FROM issue i WHERE EXISTS (SELECT 1 FROM issue p WHERE p.id = ?1 AND `+listed+`) ORDER BY id`),

		Screen{Name: "search/a common word and a prefix", Writes: indexed, Personal: true,
			SQL: `SELECT rowid FROM search WHERE search MATCH 'crash ' || ` + word + ` || '*' ORDER BY rowid`},
		Screen{Name: "search/a common word and a rare one", Writes: note, Personal: true,
			SQL: `SELECT rowid FROM note WHERE note MATCH 'crash ' || ` + word + ` ORDER BY rowid`},
		Screen{Name: "search/OR and NOT", Writes: indexed, Personal: true,
			SQL: `SELECT rowid FROM search WHERE search MATCH '(' || ` + word + ` || ' OR none) NOT slow' ORDER BY rowid`},
	)
}
