package sqlite

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// This file has every use of SQLite's private structures, but for the one in internals_linux.go. Each stands for a public
// call that SQLite lacks. A renamed field stops the build, and probe.go catches one whose meaning has changed.

func (c *Conn) private() *lib.Tsqlite3 { return at[lib.Tsqlite3](c.db) }

// withFlags sets or clears some of the bits behind the connection's options until restore is called.
// Other statements do not notice, where setOption would abort those that are running.
func (c *Conn) withFlags(mask uint64, on bool) (restore func()) {
	flags := &c.private().Fflags
	before := *flags & mask
	*flags &^= mask
	if on {
		*flags |= mask
	}
	return func() { *flags = *flags&^mask | before }
}

// busyMilliseconds is what PRAGMA busy_timeout sets and reads. To install a busy handler clears it.
func (c *Conn) busyMilliseconds() *int32 { return &c.private().FbusyTimeout }

func (c *Conn) setChanges(n int64) { c.private().FnChange = n }

// swapVFS replaces the VFS that tells the connection the time, and returns the old one. Open files keep their own.
func (c *Conn) swapVFS(vfs uintptr) (old uintptr) {
	old, c.private().FpVfs = c.private().FpVfs, vfs
	return old
}

// toldTime reports whether the last step asked for the time, which SQLite keeps so that 'now' is stable.
func (s *Stmt) toldTime() bool { return at[lib.TVdbe](s.handle).FiCurrentTime != 0 }

// WritesMain reports whether the statement, as it was last compiled, takes main's write lock.
func (s *Stmt) WritesMain() bool {
	if s.handle == 0 {
		return false
	}
	vm := at[lib.TVdbe](s.handle)
	program := unsafe.Slice(at[lib.TOp](vm.FaOp), vm.FnOp)
	// The first instruction jumps to those that open the transactions.
	return slices.ContainsFunc(program[program[0].Fp2:], func(op lib.TOp) bool {
		return op.Fopcode == lib.OP_Transaction && op.Fp1 == 0 && op.Fp2 != 0
	})
}

// tableIs reports whether the event's table has a flag.
func (e *RowEvent) tableIs(flag uint32) bool {
	return at[lib.TTable](at[lib.TPreUpdate](e.conn.private().FpPreUpdate).FpTab).FtabFlags&flag != 0
}

// isPlaceholder reports whether an sqlite3_value is the static NULL that stands for a field which a record lacks.
func isPlaceholder(cell uintptr) bool { return at[lib.TMem](cell).Fdb == 0 }

func (c *Conn) btree() *lib.TBtShared {
	return at[lib.TBtShared](at[lib.TBtree](at[lib.TDb](c.private().FaDb).FpBt).FpBt)
}

// SchemaVersion returns main's schema_version as the open transaction has left it.
// It runs no statement, so a hook may call it. The connection must be reading or writing main.
func (c *Conn) SchemaVersion() uint32 {
	page := at[lib.TMemPage](c.btree().FpPage1).FaData
	return binary.BigEndian.Uint32(bytesAt(page+headerSchemaVersion, 4))
}

// geometry returns how many pages main has, their size, and the part of each that is not reserved.
func (c *Conn) geometry() (pages uint32, size, usable int) {
	b := c.btree()
	return b.FnPage, int(b.FpageSize), int(b.FusableSize)
}

// wal returns the connection's copy of the wal-index's header, and the shared one. The first is nil unless it has read main in
// WAL mode. The second is 0 also if it may not write the wal-index, and has been left with a private one.
func (c *Conn) wal() (*lib.TWalIndexHdr, indexHeader) {
	wal := at[lib.TWal](at[lib.TPager](c.btree().FpPager).FpWal)
	switch {
	case wal == nil:
		return nil, 0
	case wal.FnWiData == 0 || wal.FbShmUnreliable != 0:
		return &wal.Fhdr, 0
	}
	return &wal.Fhdr, *at[indexHeader](wal.FapWiData)
}

// describeIn reports whether the planner's term behind a constraint is an IN, and whether its right side is a SELECT whose
// result has a COLLATE. sqlite3_vtab_in denies an IN of a row value, and sqlite3_vtab_collation overlooks that COLLATE.
func describeIn(info uintptr, c lib.Tsqlite3_index_constraint) (isIn, collated bool) {
	hidden := at[lib.THiddenIndexInfo](info + unsafe.Sizeof(lib.Tsqlite3_index_info{}))
	clause, offset := at[lib.TWhereClause](hidden.FpWC), c.FiTermOffset
	for offset >= clause.FnTerm {
		offset -= clause.FnTerm
		clause = at[lib.TWhereClause](clause.FpOuter)
	}
	term := &unsafe.Slice(at[lib.TWhereTerm](clause.Fa), clause.FnTerm)[offset]
	in := at[lib.TExpr](term.FpExpr)
	if isIn = term.FeOperator&lib.WO_IN != 0; !isIn || in.Fflags&lib.EP_xIsSelect == 0 {
		return isIn, false
	}
	results := at[lib.TSelect](in.Fx.FpList).FpEList // FpList shares its place with the SELECT
	first := at[lib.TExprList_item](results + unsafe.Sizeof(lib.TExprList{}))
	return true, at[lib.TExpr](first.FpExpr).Fflags&lib.EP_Collate != 0
}

// hashed returns what one of SQLite's hash tables holds.
func hashed[T any](h lib.THash) (all []*T) {
	for e := at[lib.THashElem](h.Ffirst); e != nil; e = at[lib.THashElem](e.Fnext) {
		all = append(all, at[T](e.Fdata))
	}
	return all
}

// nativeFunction is a function as another driver has registered it with SQLite.
type nativeFunction struct{ def lib.TFuncDef }

// nativeFunctions returns some of the functions that have been added to a connection.
func nativeFunctions(db uintptr, wanted func(name string) bool) (found []Function) {
	for _, def := range hashed[lib.TFuncDef](at[lib.Tsqlite3](db).FaFunc) {
		name := libc.GoString(def.FzName)
		if !wanted(name) {
			continue
		}
		// The newest comes first, and may hide one of SQLite's own.
		native := &nativeFunction{*def}
		native.def.FzName, native.def.FpNext = 0, 0
		f := Function{native: native}
		f.Name, f.Args = name, int(def.FnArg)
		f.Deterministic, f.Aggregate = def.FfuncFlags&lib.SQLITE_DETERMINISTIC != 0, def.FxFinalize != 0
		found = append(found, f)
	}
	return found
}

// callbacks returns xFunc or xStep, xInverse, xValue and xFinal.
func (f *nativeFunction) callbacks() [4]uintptr {
	return [4]uintptr{f.def.FxSFunc, f.def.FxInverse, f.def.FxValue, f.def.FxFinalize}
}

// place returns a copy in the library's memory, which the caller frees, or 0.
func (f *nativeFunction) place(tls *libc.TLS) uintptr {
	p := allocate(tls, int(unsafe.Sizeof(f.def)))
	if p != 0 {
		*at[lib.TFuncDef](p) = f.def
	}
	return p
}

// lend makes a call's context that of a placed function, which finds its user data there, until restore is called.
func lend(context, placed uintptr) (restore func()) {
	def := &at[lib.Tsqlite3_context](context).FpFunc
	own := *def
	*def = placed
	return func() { *def = own }
}

// nativeCollations returns a connection's comparisons of UTF-8.
func nativeCollations(db uintptr, wanted func(name string) bool) (found []comparison) {
	for _, seq := range hashed[lib.TCollSeq](at[lib.Tsqlite3](db).FaCollSeq) {
		if name := libc.GoString(seq.FzName); wanted(name) {
			found = append(found, comparison{name: name, native: seq.FxCmp, data: seq.FpUser})
		}
	}
	return found
}
