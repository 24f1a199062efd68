package storage

import (
	"errors"
	"regexp"
	"strings"
)

const (
	familiarSchemes = `(?:file|s3[an]?|gc?s|az|azblob|abfss?|wasbs?|dbfs|https?)`
	strayCharacters = "\\s\\p{Z}\\p{C}\"'`<>\\\\‘’“”"
)

var (
	// explicitPath matches a location that starts in a way that no URL does.
	explicitPath = regexp.MustCompile(`^(?:\.{0,2}[/\\]|[A-Za-z]:[/\\])`)
	// mistypedStart matches a scheme with a wrong separator or after stray characters, and user info without a scheme.
	mistypedStart = regexp.MustCompile(`(?i)^[^\pL\pN./]*` + familiarSchemes + `(?:\s*[:;]|//|\\\\|%3a)|^[\w"'<\s]+:[^/@]+@`)
	// embeddedScheme matches the start of a URL after any other text.
	embeddedScheme = regexp.MustCompile(`(?i):(?://|\\\\)|\b` + familiarSchemes + `:[/\\]`)
	// queryOrUserInfo matches the parts of a URL that can hold credentials.
	queryOrUserInfo = regexp.MustCompile(`\?[\w-]+=|:[^/\\].*@`)
	// credentialParameter matches a parameter of a signed URL or a connection string, and all that follows it.
	credentialParameter = regexp.MustCompile(`(?i)(?:[?&;#]|%3f|%26)\s*` +
		`(?:sig|sv|\w*signature|x-(?:amz|goog)-[\w-]+|\w*token|\w*secret\w*|password|accountkey|\w*access_?key\w*)\\?(?:=|%3d)\S*`)
	strayEnd       = regexp.MustCompile(`[` + strayCharacters + `]$`)
	strayCharacter = regexp.MustCompile(`[` + strayCharacters + `]`)
)

// These errors never quote the location, since its credentials cannot be told from the rest.
var (
	errMalformedURL = errors.New("the location looks like a malformed URL: write it as SCHEME://BUCKET/PATH, without quotes, " +
		"spaces or brackets around it; for a local path of this name, put ./ before it")
	errStrayCharacter = errors.New("the URL has a stray quote, space, bracket or backslash at the end of its path or in its query; " +
		"remove it, or if it is part of a directory's name, put / after it")
	errMisplacedCredentials = errors.New("the location has credentials in its path: they belong in the query of a URL, as in SCHEME://BUCKET/PATH?NAME=VALUE")
)

// checkWellFormed refuses a location that was probably meant as a URL, but that would be taken for a local path or
// for another key. Its credentials would then be written to directory names, messages and the ledger.
func checkWellFormed(location string) error {
	path, query := Split(location)
	scheme := schemeOf(location)
	switch {
	case scheme == "" && isMalformedURL(location):
		return errMalformedURL
	case scheme != "file" && credentialParameter.MatchString(path):
		return errMisplacedCredentials
	case scheme != "" && (strayEnd.MatchString(path) || strayCharacter.MatchString(query)):
		return errStrayCharacter
	}
	return nil
}

// isMalformedURL reports whether a location without a valid scheme is more likely a URL than a path.
func isMalformedURL(location string) bool {
	if !strings.ContainsAny(location, `:;%\`) && !strings.Contains(location, "//") {
		return false
	}
	scheme := embeddedScheme.FindStringIndex(location)
	if explicitPath.MatchString(location) {
		return scheme != nil && queryOrUserInfo.MatchString(location[scheme[1]:])
	}
	return scheme != nil || mistypedStart.MatchString(location)
}
