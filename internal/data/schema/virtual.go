package schema

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// Virtual describes a virtual table.
type Virtual struct {
	// Module is folded, as in "fts5" or "rtree".
	Module string
	// FullText is set for an FTS5 table, unless its definition has an option that is not known.
	FullText *FullText
	// VocabularyOf is the name of the FTS5 table that an fts5vocab table reads, in the case that its definition uses.
	VocabularyOf string
	// Columns lists those that it declares and does not hide.
	Columns []Column
	// Followed means that its rows change only with its shadow tables, and with the table that it Reads.
	Followed bool
}

// Reads returns the name of the other table or view that it reads, or "".
func (v *Virtual) Reads() string {
	if v.FullText != nil && v.FullText.Content == ExternalContent {
		return v.FullText.ContentTable
	}
	return v.VocabularyOf
}

// The columns of a Table that stands for a virtual table's changes. A commit adds one row for each changed document.
const (
	// SerialColumn is the identity. No two rows of a store share one, so none are netted.
	SerialColumn = iota
	// DocumentColumn is the document's rowid. NULL means that anything may have changed.
	DocumentColumn
	// FlagsColumn is an integer of Fresh and Removed.
	FlagsColumn
	// TermsColumn is a blob that holds a terms.Set. It has every term that the document gained, and every term that it
	// lost unless it is Removed. It may have others.
	TermsColumn
	// VirtualColumns is how many there are.
	VirtualColumns
)

// The bits of FlagsColumn.
const (
	// Fresh promises that the row has every term that the document has after the commit.
	Fresh = 1 << iota
	// Removed means that the document may have lost terms that the row does not have.
	Removed
)

// NewVirtual returns the Table that stands for the changes of a virtual table.
func NewVirtual(name string, v *Virtual) *Table {
	identity := value.Order{{Column: SerialColumn}}
	t := &Table{
		Name: name,
		Columns: []Column{
			SerialColumn:   {Name: "serial", Affinity: value.IntegerAffinity, NotNull: true},
			DocumentColumn: {Name: "document", Affinity: value.IntegerAffinity},
			FlagsColumn:    {Name: "flags", Affinity: value.IntegerAffinity, NotNull: true},
			TermsColumn:    {Name: "terms", Affinity: value.BlobAffinity, NotNull: true},
		},
		Declared: VirtualColumns,
		Rowid:    SerialColumn,
		Identity: identity,
		Indexes:  []Index{{Order: identity, Unique: 1}},
		Virtual:  v,
	}
	t.FindStored()
	return t
}

// FullText is the definition of an FTS5 table.
type FullText struct {
	Columns []FullTextColumn
	Content Content
	// ContentTable and ContentRowid name the table or view of ExternalContent, and its column that holds the rowids.
	ContentTable, ContentRowid string
	// Tokenizer is the words of tokenize=, unquoted: a name, and then its arguments.
	Tokenizer []string
	// Prefixes are the lengths of the prefix indexes, in characters.
	Prefixes []int
	Detail   Detail
	// The options of these names. ColumnSize means that the table has a %_docsize.
	ColumnSize, ContentlessDelete, ContentlessUnindexed, Locale, TokenData bool
}

// FullTextColumn is a declared column of an FTS5 table.
type FullTextColumn struct {
	Name      string
	Unindexed bool
}

// Content says where an FTS5 table reads its columns from.
type Content uint8

// The kinds of content.
const (
	OwnContent Content = iota
	ExternalContent
	NoContent
)

// Detail says what an FTS5 index records of each occurrence of a term.
type Detail uint8

// The values of detail=.
const (
	DetailFull Detail = iota
	DetailColumn
	DetailNone
)

// StoresContent reports whether the table has a %_content, for all its columns or for the unindexed ones.
func (f *FullText) StoresContent() bool {
	unindexed := func(c FullTextColumn) bool { return c.Unindexed }
	return f.Content == OwnContent || f.ContentlessUnindexed && slices.ContainsFunc(f.Columns, unindexed)
}

// ContentNames returns those of the columns that it reads of external content, the rowid's first.
func (f *FullText) ContentNames() []string {
	names := []string{f.ContentRowid}
	for _, c := range f.Columns {
		names = append(names, c.Name)
	}
	return names
}

// SplitShadow splits the name of a shadow table, such as doc_data, into its virtual table's name and a folded suffix.
// Both are empty if the name does not have that form.
func SplitShadow(name string) (virtual, suffix string) {
	i := strings.LastIndexByte(name, '_')
	if i < 0 {
		return "", ""
	}
	return name[:i], value.Fold(name[i+1:])
}
