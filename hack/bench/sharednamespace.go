package main

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
)

const maxKilobytesRead = 300

// sharedNamespace measures how much a small app reads of its kind in a namespace that other apps have filled.
func (b *bench) sharedNamespace(ctx context.Context) (section, error) {
	header, rows := []string{"target"}, [][]string{{"first deploy: KB read of their kind"}, {"unchanged deploy: the same"}}
	err := b.onCluster(ctx, deployer, func(t *trial) error {
		others, err := t.deployConfigMaps("others", 2000)
		if err == nil {
			_, err = t.run(ctx, t.cluster, others)
		}
		if err != nil {
			return err
		}
		for _, tool := range []string{deployer, deployerSSA} {
			header = append(header, tool)
			j, err := t.deployConfigMaps(tool, 6, fmt.Sprint("--ssa=", tool == deployerSSA))
			for i := 0; i < len(rows) && err == nil; i++ {
				var read int64
				read, err = t.bytesRead(ctx, j, "/configmaps")
				rows[i] = append(rows[i], target{value: float64(read) / 1000, limit: maxKilobytesRead}.String())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return section{}, fmt.Errorf("shared-namespace: %w", err)
	}
	return section{text: "\n### 6 ConfigMaps among 2,000 of another app\n\n" + table(header, rows)}, nil
}

func (t *trial) deployConfigMaps(name string, count int, flags ...string) (job, error) {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-%d}, data: {LOG_LEVEL: info}}\n", name, i)
	}
	file := filepath.Join(t.dir, name+".yaml")
	return single(append([]string{t.deployer, "deploy", "-y", "--wait=false", "-a", name, "-f", file}, flags...)...), writeFile(file, []byte(text.String()))
}

// bytesRead runs a job, and returns the size of the uncompressed answers to the requests whose path has a part.
func (t *trial) bytesRead(ctx context.Context, j job, part string) (int64, error) {
	var total atomic.Int64
	counted, stop, err := t.cluster.Proxy(t.dir, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Path, part) {
			r.Header.Set("Accept-Encoding", "identity")
			w = countingWriter{w, &total}
		}
		server.ServeHTTP(w, r)
	})
	if err != nil {
		return 0, err
	}
	_, err = t.run(ctx, counted, j)
	stop() // waits for the handlers
	return total.Load(), err
}

type countingWriter struct {
	http.ResponseWriter
	total *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.total.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}

func (w countingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
