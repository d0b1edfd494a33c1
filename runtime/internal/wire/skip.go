package wire

// skip discards the rest of an event, while scanning its data for the message's ID. The buffer has what was read of the
// event, with the unfinished line from lineStart on.
func (r *EventReader) skip(e Event, lineStart int, cause error) error {
	var s envelopeScanner
	read := r.buffer.data
	if e.HasData {
		s.feed(read[r.dataStart:lineStart])
	}
	const prefix = "data:"
	column, isData := 0, true
	feed := func(c byte) {
		if column < len(prefix) {
			isData = isData && c == prefix[column]
		} else if isData {
			s.feed([]byte{c})
		}
		column++
	}
	for _, c := range read[lineStart:] {
		feed(c)
	}
	length := int64(len(read))
	r.buffer.discard()
	for ; length <= int64(r.buffer.limit)+maxSkipped; length++ {
		c, err := r.r.ReadByte()
		switch {
		case err != nil:
			return err
		case c == '\n' && r.afterCR:
		case c != '\n' && c != '\r':
			feed(c)
		case column == 0:
			r.afterCR = c == '\r'
			return &SkippedError{s.envelope(), length, cause}
		default:
			column, isData = 0, true
		}
		r.afterCR = c == '\r'
	}
	return ErrTooLarge
}
