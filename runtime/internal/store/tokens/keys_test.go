package tokens

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
)

func TestProcessesAgreeOnOneKeyFile(t *testing.T) {
	state := t.TempDir()
	reader, path := openWith(t, state), filepath.Join(state, KeyFile)
	wantError(t, errorOf(reader.Get(t.Context(), ann)), ErrNotFound)
	wantError(t, errorOf(os.Stat(path)), os.ErrNotExist)
	var wg sync.WaitGroup
	start := make(chan struct{})
	for i := range 8 {
		s := openWith(t, state)
		wg.Go(func() {
			<-start
			wantError(t, s.Put(t.Context(), Record{ID: ID{Server: strconv.Itoa(i)}, Secret: []byte("plain text")}), nil)
		})
	}
	close(start)
	wg.Wait()
	must.Succeed(t, os.Chmod(path, 0o644))
	for i := range 8 {
		wantSecret(t, reader, ID{Server: strconv.Itoa(i)}, "plain text")
	}
	if mode := must.Get(os.Stat(path)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the key's mode is %v", mode)
	}
	key := must.Get(os.ReadFile(path))
	for _, file := range must.Get(filepath.Glob(filepath.Join(state, "*"))) {
		data := must.Get(os.ReadFile(file))
		if file != path && bytes.Contains(data, bytes.TrimSpace(key)) || bytes.Contains(data, []byte("plain text")) {
			t.Errorf("%s has a secret", file)
		}
	}
	reader.UseKeys(must.Get(ParseKeys([]string{"\uFEFF" + string(key) + "\r\n"})))
	wantSecret(t, reader, ID{Server: "0"}, "plain text")
}

func TestLostKeyFile(t *testing.T) {
	state := t.TempDir()
	s, path := openWith(t, state), filepath.Join(state, KeyFile)
	put(t, s, ann, "kept")
	key := must.Get(os.ReadFile(path))
	for _, lose := range []func() error{
		func() error { return os.WriteFile(path, nil, 0o600) },
		func() error { return os.Remove(path) },
	} {
		must.Succeed(t, lose())
		for _, err := range []error{errorOf(s.Get(t.Context(), ann)), s.Put(t.Context(), Record{ID: ann})} {
			if !errors.Is(err, ErrKey) || !strings.Contains(err.Error(), path) {
				t.Errorf("the file is not named: %v", err)
			}
		}
		must.Succeed(t, os.WriteFile(path, key, 0o600))
		wantSecret(t, s, ann, "kept")
	}
}

func TestWrongKeyDestroysNothing(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		right, wrong, ctx := openWith(t, state, "right"), openWith(t, state, "wrong", "older"), t.Context()
		put(t, right, ann, "7")
		wantError(t, errorOf(wrong.Get(ctx, ann)), ErrKey)
		wantError(t, errorOf(wrong.Take(ctx, ann)), ErrKey)
		wantError(t, wrong.Put(ctx, Record{ID: ann}), ErrKey)
		wantError(t, errorOf(wrong.Update(ctx, ann, increment)), ErrKey)
		must.Get(wrong.Rotate(ctx))
		wantSecret(t, right, ann, "7")

		bob, lost := ID{Owner: "bob"}, right.keys[0].id
		put(t, wrong, bob, "kept")
		if missing := must.Get(wrong.CheckKeys(ctx)); len(missing) != 1 || !strings.Contains(missing[0].Error(), lost) {
			t.Errorf("missing keys: %v", missing)
		}
		if _, err := right.ForgetKey(ctx, lost); err == nil {
			t.Error("a key that is in use was taken for lost")
		}
		if n := must.Get(wrong.ForgetKey(ctx, lost)); n != 1 {
			t.Errorf("forgot %d records", n)
		}
		put(t, wrong, ann, "new")
		wantSecret(t, wrong, bob, "kept")
	})
}

func TestRotation(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		before, during, after := openWith(t, state, "old"), openWith(t, state, "new", "old"), openWith(t, state, "new")
		const count = 60 // more than a page
		for i := range count {
			put(t, before, ID{Server: strconv.Itoa(i)}, "kept")
		}
		wantSecret(t, during, ID{Server: "0"}, "kept")
		first, second := must.Get(during.Rotate(t.Context())), must.Get(during.Rotate(t.Context()))
		if first != count || second != 0 {
			t.Errorf("moved %d records, and then %d", first, second)
		}
		for i := range count {
			wantSecret(t, after, ID{Server: strconv.Itoa(i)}, "kept")
		}
	})
}

func TestPostgresNeedsAKey(t *testing.T) {
	s := openWith(t, teststate.Postgres(t))
	wantError(t, s.Put(t.Context(), Record{ID: ann}), ErrNoKey)
	wantError(t, errorOf(s.Update(t.Context(), ann, nil)), ErrNoKey)
}

func TestSecretIsTiedToItsRow(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s, db := open(t, state), teststate.SQL(t, state)
		put(t, s, ID{"other", "bob", ann.Server}, "bob's")
		for _, edit := range []string{
			`(sealed, owner) = (SELECT sealed, owner FROM tokens WHERE kind = 'other')`, `label = owner`, `expires = expires / 2`,
		} {
			put(t, s, ann, "ann's")
			must.Get(db.ExecContext(t.Context(), `UPDATE tokens SET `+edit+` WHERE kind = 'grant'`))
			wantError(t, errorOf(s.Get(t.Context(), ann)), ErrDamaged)
		}
		must.Get(s.Update(t.Context(), ann, increment))
		wantSecret(t, s, ann, "1")
	})
}
