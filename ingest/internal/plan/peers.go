package plan

import (
	"runtime"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// batchIndex finds the inputs of one batch that may be related to each other.
// Each key has a linked list, since nearly all have one element.
type batchIndex struct {
	// heads holds the index, from 1, of each list's last node.
	heads map[ledger.Key]int32
	nodes []batchNode
}

type batchNode struct {
	input *Input
	// previous is 0 in the first node of a list. length counts the nodes up to this one.
	previous, length int32
}

// makeNameKey returns a key that is equal for the compressed and plain forms of a path.
func makeNameKey(path string) ledger.Key {
	return ledger.Key(xxh3.HashString(decode.TrimCompressionSuffix(path)))
}

func (index *batchIndex) add(key ledger.Key, input *Input) {
	node := batchNode{input: input, previous: index.heads[key], length: 1}
	if node.previous > 0 {
		node.length += index.nodes[node.previous-1].length
	}
	if node.length <= maxPathsPerKey {
		index.nodes = append(index.nodes, node)
		index.heads[key] = int32(len(index.nodes))
	}
}

// assignPeers gives each input the others that it may equal, extend or be a truncated copy of.
func assignPeers(inputs []*Input) {
	const keysPerInput = 4
	index := batchIndex{heads: make(map[ledger.Key]int32, keysPerInput*len(inputs)), nodes: make([]batchNode, 0, keysPerInput*len(inputs))}
	for _, input := range inputs {
		content := input.Fingerprint.Content
		if content == nil {
			continue
		}
		index.add(makeNameKey(input.Path), input)
		index.add(content.Hash.Key(), input)
		if key := content.getSearchKey(); key != content.Hash.Key() {
			index.add(key, input)
		}
		if input.FileID != 0 {
			index.add(ledger.MakeFileIDKey(input.FileID), input)
		}
	}
	const minChunkSize = 256
	var workers sync.WaitGroup
	for chunk := range slices.Chunk(inputs, max(minChunkSize, len(inputs)/runtime.GOMAXPROCS(0)+1)) {
		workers.Go(func() {
			for _, input := range chunk {
				input.peers = index.findPeers(input)
			}
		})
	}
	workers.Wait()
}

func (index *batchIndex) findPeers(input *Input) (peers []*Input) {
	addPeers := func(key ledger.Key) {
		start := len(peers)
		for number := index.heads[key]; number > 0; number = index.nodes[number-1].previous {
			if other := index.nodes[number-1].input; other != input && !slices.Contains(peers, other) {
				peers = append(peers, other)
			}
		}
		slices.Reverse(peers[start:])
	}
	for _, key := range input.searchKeys {
		addPeers(key)
	}
	if input.FileID != 0 {
		addPeers(ledger.MakeFileIDKey(input.FileID))
	}
	addPeers(makeNameKey(input.Path))
	for _, origin := range append(listPossibleLogs(input.Location), listNewestRotations(input.Path)...) {
		addPeers(makeNameKey(origin))
	}
	return peers
}
