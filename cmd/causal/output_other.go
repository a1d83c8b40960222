//go:build !unix

package main

import (
	"io/fs"
	"os"
)

// copyAccess leaves file the access that it inherits from its folder.
func copyAccess(*os.File, fs.FileInfo) {}
