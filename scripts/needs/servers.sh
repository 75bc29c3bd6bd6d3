# The cluster tests start their own NATS and Postgres.
have nats-server || system_package nats-server nats-server nats-server
have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || system_package postgresql postgresql postgresql
have git || system_package git git git
have openssl || system_package openssl openssl openssl
