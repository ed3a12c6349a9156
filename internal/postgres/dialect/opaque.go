package dialect

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// equalAsPrinted are the opaque types of pg_catalog whose values are equal just when their texts are. Applications meet that in
// SELECT DISTINCT t.*, which compares every column.
var equalAsPrinted = strings.Fields(`
	inet cidr macaddr macaddr8 money oid char bit varbit timetz pg_lsn tsvector
	int4range int8range daterange tsrange tstzrange int4multirange int8multirange datemultirange tsmultirange tstzmultirange`)

var inetType = &types.Type{Kind: types.Opaque, Name: "pg_catalog.inet"}

// readInet returns an address as Postgres prints it, which is without a mask that has all the bits.
func readInet(text string) (value.Value, error) {
	host, mask, masked := strings.Cut(text, "/")
	address, err := netip.ParseAddr(host)
	bits := address.BitLen()
	if err == nil && masked {
		var prefix netip.Prefix
		prefix, err = netip.ParsePrefix(host + "/" + mask)
		bits = prefix.Bits()
	}
	// Postgres writes the last four bytes in decimal if they are all that an address has.
	octets := address.As16()
	isCompatible := address.Is6() && [12]byte(octets[:12]) == [12]byte{} && (octets[12] != 0 || octets[13] != 0)
	if err != nil || address.Zone() != "" || isCompatible {
		return null, types.Unsupported("an inet that is not a usual address of IPv4 or IPv6")
	}
	if bits == address.BitLen() {
		return value.NewText(address.String()), nil
	}
	return value.NewText(address.String() + "/" + strconv.Itoa(bits)), nil
}

// inetText is the cast of an inet to text, which always has the mask.
func inetText(v value.Value) (value.Value, error) {
	switch text := v.Bytes(); {
	case strings.Contains(text, "/"):
		return v, nil
	case strings.Contains(text, ":"):
		return value.NewText(text + "/128"), nil
	default:
		return value.NewText(text + "/32"), nil
	}
}
