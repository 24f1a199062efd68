package storage

import (
	"errors"
	"regexp"
	"strings"
)

// Spark prints file:/path, and a shell or path.Join makes s3:/bucket of a URL. Neither is a relative path.
var urlScheme = regexp.MustCompile(`^(?i)(?:([a-z][a-z0-9+.-]+)://|(file|s3a?|gs|azblob|abfss?|wasbs?|dbfs|https?):/)`)

// schemeOf returns a URL's scheme in lower case, and "" for a path.
func schemeOf(location string) string {
	if match := urlScheme.FindStringSubmatch(location); match != nil {
		return strings.ToLower(match[1] + match[2])
	}
	return ""
}

// Split separates a URL from its query, which keeps its "?", so that path+query
// is the location again. A local path has no query. Nothing is decoded: in a
// bucket's URL, as for Spark and the AWS CLI, "%" and "#" are part of the key.
func Split(location string) (path, query string) {
	if i := strings.IndexByte(location, '?'); i >= 0 && schemeOf(location) != "" {
		return location[:i], location[i:]
	}
	return location, ""
}

// A pasted secret key may hold slashes and question marks, so user:password runs up to the "@".
var userInfo = regexp.MustCompile(`^[^/?]*:.*@|^[^/?]*@`)

// Redact returns a location without its query and user info, fit for messages.
func Redact(location string) string {
	scheme := schemeOf(location)
	if scheme == "" && isMalformedURL(location) {
		return "(a malformed URL)"
	}
	if scheme == "" {
		return cutCredentialParameters(location)
	}
	head := urlScheme.FindString(location)
	rest := location[len(head):]
	if scheme != "file" {
		rest = strings.TrimLeft(rest, "/")
		head = location[:len(location)-len(rest)]
	}
	if info := userInfo.FindString(rest); !namesContainer(scheme) || strings.Contains(info, ":") {
		rest = rest[len(info):]
	}
	rest, _, _ = strings.Cut(rest, "?")
	// A caller that took a parent folder may have cut a secret short of its "@".
	if at := strings.IndexAny(rest, ":/"); at >= 0 && rest[at] == ':' && scheme != "file" {
		rest = rest[:at] + ":…"
	}
	return head + cutCredentialParameters(rest)
}

// cutCredentialParameters returns location up to its first credential parameter.
func cutCredentialParameters(location string) string {
	if match := credentialParameter.FindStringIndex(location); match != nil {
		return location[:match[0]]
	}
	return location
}

// urlInText matches a word from a scheme on, even a mistyped one, without the punctuation that ends the word.
var urlInText = regexp.MustCompile(`(?:[A-Za-z][A-Za-z0-9+.-]+:/|\b(?i:` + familiarSchemes + `)(?::|//))[^\s"]*[^\s":]`)

// RedactText redacts the URLs in a message that may quote an argument.
func RedactText(text string) string {
	return credentialParameter.ReplaceAllString(urlInText.ReplaceAllStringFunc(text, Redact), "")
}

var (
	queryInText = regexp.MustCompile(`(\S)\?[^\s"]*[^\s":]|sig=[^\s"]*`)
	// The SDKs quote an address that they cannot parse, which may lack a scheme or hold a space.
	userInfoInText = regexp.MustCompile("(://|`)[^\\s\"`/@:]*:(?:[^/\"`@][^\"`@]*)?@")
)

// withoutSecrets keeps only the text of an SDK's error, with its URLs redacted.
// Dropping the chain also keeps a missing credentials file from passing for ErrNotExist.
func withoutSecrets(err error) error {
	return errors.New(userInfoInText.ReplaceAllString(queryInText.ReplaceAllString(err.Error(), "$1"), "$1"))
}

// namesContainer reports the Azure schemes, which have the container before the "@".
func namesContainer(scheme string) bool {
	return scheme == "azblob" || scheme == "abfs" || scheme == "abfss" || scheme == "wasb" || scheme == "wasbs"
}

// Remote reports whether each call to the store is a request over a network.
func Remote(store Store) bool { return schemeOf(store.Location()) != "" }
