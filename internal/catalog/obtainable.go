package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"tofuw/internal/download"
	"tofuw/internal/release"
)

// Obtainable returns what would keep a command from getting a release. It tries every step of an installation
// except the download of the archive.
func (c *Catalog) Obtainable(v release.Version) error {
	if _, found := c.LocalBinary(v); found {
		return nil
	}
	if c.Settings.Offline {
		_, err := c.Binary(v)
		return err
	}
	errFarEnough := errors.New("only the archive is left")
	err := c.online(context.Background(), func(ctx context.Context, source *download.Source) error {
		_, err := c.Cache.Install(ctx, v, func(ctx context.Context, _ *os.File) error {
			return cmp.Or(source.Offers(ctx, v), errFarEnough)
		})
		return err
	})
	if err == nil || errors.Is(err, errFarEnough) {
		return nil
	}
	return fmt.Errorf("cannot install OpenTofu %s: %w", v, err)
}
