package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/tables"
)

// managedPublication is the one that nodes make and keep up themselves. They share it, so that any node that is
// running takes out a table that loses its replica identity. FOR ALL TABLES would leave such a table unwritable.
const managedPublication = "freshet_all"

// The first version that can publish generated columns also refuses to update a table whose replica identity has one that is not published.
const generatedMajor, publishGenerated = 18, "(publish_generated_columns = stored)"

// publication is the one that a node follows.
type publication struct {
	name    string
	managed bool
}

// read returns the catalog as c sees it.
func (p publication) read(ctx context.Context, c conn, sizes bool) (*tables.Catalog, error) {
	values, err := c.ask(ctx, "%s", c.unconverted(tables.CatalogSQL(p.name, sizes)))
	if sizes && codeOf(err) == codeLockTimeout {
		return p.read(ctx, c, false)
	} else if err != nil {
		return nil, err
	}
	text, _, err := c.decoder().text(ctx, values[0])
	if err != nil {
		return nil, err
	}
	catalog, err := tables.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	catalog.Shared = p.name == managedPublication
	return catalog, nil
}

func (p publication) choose(catalog *tables.Catalog) (*tables.Choice, error) {
	switch name := schema.Quote(p.name); {
	case catalog.Publication == nil && p.managed:
		return nil, errors.New("the publication has been dropped")
	case catalog.Publication == nil:
		return nil, setupErrorf("the database has no publication %[1]s: run CREATE PUBLICATION %[1]s FOR TABLE …, "+
			"or leave out --publication to follow every table", name)
	case !catalog.Publication.Complete:
		return nil, setupErrorf("the publication leaves out some changes: "+
			"run ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate')", name)
	}
	choice := catalog.Choose(p.managed)
	choice.Descriptions[replica.TextsView] = textsToStore(catalog.Texts)
	return choice, nil
}

// maintain brings a managed publication up to date, and returns the catalog after that.
// If a table could not be added or removed just now, postponed says why.
func (p publication) maintain(ctx context.Context, c conn) (catalog *tables.Catalog, postponed, err error) {
	catalog, err = p.read(ctx, c, true)
	if err != nil || !p.managed {
		return catalog, nil, err
	}
	if catalog.Publication == nil {
		if err := p.create(ctx, c, catalog.Role); err != nil {
			return nil, nil, err
		}
		catalog, err = p.read(ctx, c, true)
		if err != nil || catalog.Publication == nil {
			return catalog, nil, err
		}
	}
	edits := catalog.Edits()
	if major(c) >= generatedMajor && !catalog.Publication.Generated { // it is from before an upgrade, or from a dump
		edits = slices.Insert(edits, 0, "SET "+publishGenerated)
	}
	for _, clause := range edits { // one at a time, so that no lock is held while another is awaited
		_, err := c.ask(ctx, "ALTER PUBLICATION %s %s", p.name, clause)
		switch code := codeOf(err); {
		case err == nil || lostRace(code):
		case code == "":
			return nil, nil, err
		case code == codeNoPrivilege:
			postponed = fmt.Errorf("%s: %w: all nodes must use the role that owns the publication", clause, err)
		default:
			postponed = fmt.Errorf("%s: %w", clause, err)
		}
	}
	if len(edits) > 0 {
		catalog, err = p.read(ctx, c, true)
	}
	return catalog, postponed, err
}

// lostRace reports whether a code means that another node has just done the same.
func lostRace(code string) bool { return code == "42710" || code == "23505" || code == codeNoObject }

func (p publication) create(ctx context.Context, c conn, role string) error {
	options := ""
	if major(c) >= generatedMajor {
		options = " WITH " + publishGenerated
	}
	_, err := c.ask(ctx, "CREATE PUBLICATION %s%s", p.name, options)
	if code := codeOf(err); code == codeNoPrivilege {
		return setupErrorf("cannot create a publication: %w: GRANT CREATE ON DATABASE … TO %s, "+
			"or have the tables' owner run CREATE PUBLICATION and give --publication",
			err, role)
	} else if lostRace(code) {
		return nil
	}
	return err
}

// major returns the server's major version.
func major(c conn) (version int) {
	_, _ = fmt.Sscanf(c.ParameterStatus("server_version"), "%d", &version) // 0 is then too old
	return version
}
