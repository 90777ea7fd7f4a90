password: from-a-file
port: 5432
