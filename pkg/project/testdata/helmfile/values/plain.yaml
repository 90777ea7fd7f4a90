nested: {kept: true, replaced: [1, 2]}
literal: "{{ .Values }}"
