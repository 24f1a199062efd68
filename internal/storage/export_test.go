package storage

// BorrowAll takes all of the memory for overlapping transfers, and reports whether it was free.
func BorrowAll() (giveBack func(), ok bool) {
	var all loan
	return func() { all.resize(0) }, all.resize(maxOverlapBytes)
}
