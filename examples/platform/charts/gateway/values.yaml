domain: localhost
image: nginx:1.27
replicas: 1
