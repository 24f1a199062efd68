package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"
)

var azureOptions = []string{"storage_account", "domain", "protocol", "cdn", "localemu"}

// OpenAzure opens a container of Blob Storage or Data Lake Storage. If the
// options hold "sig", those that are not gocloud's are a SAS token.
func OpenAzure(ctx context.Context, config Config) (Service, error) {
	options, token := url.Values{}, url.Values{}
	for _, name := range slices.Sorted(maps.Keys(config.Options)) {
		switch {
		case slices.Contains(azureOptions, name):
			options[name] = config.Options[name]
		case config.Options.Has("sig"):
			token[name] = config.Options[name]
		default:
			return nil, fmt.Errorf("unknown query parameter %q", name)
		}
	}
	clientOptions := &container.ClientOptions{}
	clientOptions.Transport = newClient(defaultTransport(), config.StallTimeout)
	clientOptions.Retry.MaxRetries = -1

	service := azureblob.NewDefaultServiceURLOptions()
	service.AccountName = cmp.Or(service.AccountName, os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"))
	account := cmp.Or(options.Get("storage_account"), service.AccountName)
	key := cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"))
	service.SASToken = strings.TrimPrefix(service.SASToken, "?")
	if service.AccountName != "" && account != service.AccountName {
		key, service.SASToken = "", "" // they are another account's
	}
	if len(token) > 0 {
		key, service.SASToken = "", token.Encode()
	}
	if key != "" {
		service.SASToken = ""
	} else if connection := connectionString(account); connection != "" && service.SASToken == "" {
		client, err := container.NewClientFromConnectionString(connection, config.Bucket, clientOptions)
		return &azureService{client, strings.TrimSuffix(config.Bucket+"@"+cmp.Or(account, accountIn(connection)), "@")}, err
	}
	if account == "" {
		return nil, errors.New("no storage account is named; set AZURE_STORAGE_ACCOUNT, or add ?storage_account=NAME")
	}

	var client *container.Client
	opener := azureblob.URLOpener{ServiceURLOptions: *service}
	opener.MakeClient = func(base azureblob.ServiceURL, name azureblob.ContainerName) (*container.Client, error) {
		address, err := url.JoinPath(string(base), string(name))
		if err == nil {
			client, err = newAzureClient(address, account, key, service.SASToken != "", clientOptions)
		}
		return client, err
	}
	_, err := opener.OpenBucketURL(ctx, &url.URL{Scheme: "azblob", Host: config.Bucket, RawQuery: options.Encode()})
	return &azureService{client, config.Bucket + "@" + account}, err
}

var accountName, accountHost = regexp.MustCompile(`AccountName=(\w+)`), regexp.MustCompile(`://(\w+)\.`)

func accountIn(connection string) string {
	for _, pattern := range []*regexp.Regexp{accountName, accountHost} {
		if match := pattern.FindStringSubmatch(connection); match != nil {
			return match[1]
		}
	}
	return ""
}

// connectionString returns the environment's, unless it leads to another account.
func connectionString(account string) string {
	connection := cmp.Or(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), os.Getenv("AZURE_STORAGEBLOB_CONNECTIONSTRING"))
	if account == "" || account == accountIn(connection) {
		return connection
	}
	return ""
}

func newAzureClient(address, account, key string, signed bool, options *container.ClientOptions) (*container.Client, error) {
	if signed {
		return container.NewClientWithNoCredential(address, options)
	}
	if key != "" {
		credential, err := container.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(address, credential, options)
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, credential, options)
}
