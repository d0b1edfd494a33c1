package hook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

const (
	projectNotes = "project"
	// sessionLife is how long after its last prompt a session can be resumed, by Claude Code's default.
	sessionLife = 30 * 24 * time.Hour
)

func sessionNote(kind string, id lang.Identity, session string) notes.Note {
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(session)))
	return notes.Note{Owner: id.Owner(), Kind: kind, Key: key, Expires: time.Now().Add(sessionLife)}
}

// project returns the folder in which the session started. If the agent does not say, that is the first folder in which
// the session was seen. An event that names no session is one of its own.
func (h *Handler) project(ctx context.Context, ev *Event, id lang.Identity, folders lang.Folders) (string, error) {
	if ev.session == "" || folders.Project != "" && ev.stage != onPrompt {
		return cmp.Or(folders.Project, folders.Cwd), nil
	}
	note := sessionNote(projectNotes, id, ev.session)
	first, err := h.Store.Notes.Get(ctx, note.Owner, note.Kind, note.Key)
	if err == nil && ev.stage != onPrompt || err != nil && !errors.Is(err, store.ErrNotFound) {
		return string(first.Value), err
	}
	note.Value = []byte(match.CleanFolders(lang.Folders{Cwd: cmp.Or(folders.Project, folders.Cwd)}).Cwd)
	err = h.Store.Update(ctx, note.Scope(), func(tx *store.Tx) error {
		if first, ok := tx.Notes.Get(note.Owner, note.Kind, note.Key); ok {
			note.Value = first.Value
		}
		if tx.Notes.Put(note) != nil { // With its quota full, a caller's new sessions have their project in doubt.
			note.Value = nil
		}
		return nil
	})
	return string(note.Value), err
}

// startsSession reports whether the event is the first of its session, and so follows no turn. It notes that before the
// prompt is trusted, since a note that could not be stored would let every prompt pass for the first.
func (h *Handler) startsSession(ctx context.Context, ev *Event, id lang.Identity) (isFirst bool) {
	note, project := sessionNote("started", id, ev.session), sessionNote(projectNotes, id, ev.session)
	if _, err := h.Store.Notes.Get(ctx, project.Owner, project.Kind, project.Key); !errors.Is(err, store.ErrNotFound) {
		return false
	}
	err := h.Store.Update(ctx, note.Scope(), func(tx *store.Tx) error {
		_, hasStarted := tx.Notes.Get(note.Owner, note.Kind, note.Key)
		isFirst = !hasStarted
		return tx.Notes.Put(note)
	})
	return isFirst && err == nil
}
