domain: example.com
gateway: {replicas: 3}
