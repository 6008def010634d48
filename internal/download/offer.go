package download

import (
	"context"

	"tofuw/internal/release"
)

// Offers returns why a download of a release would fail before it came to the archive: the release is missing, or not signed.
func (s *Source) Offers(ctx context.Context, v release.Version) error {
	_, err := s.checksums(ctx, v)
	return err
}
