// Package libraries runs other libraries through Freshet. It is a module of its own, so that Freshet's users do not download them.
package libraries
