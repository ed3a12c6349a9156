// Package files tests unusual and damaged database files, and files that change while they are open.
package files
