// Package outside tests Freshet beside other programs that write its database.
package outside
