# A team's endpoint behind an ingress, with sign-in and indexers that scale.
ingress:
  enabled: true
  host: sightline.example.com
  tlsSecret: sightline-example-com
oidc:
  issuer: https://id.example.com/realms/team
  grants: [payments=payments:read+write, leads=payments:review, sre=operator]
tlsSecret: company-ca
roles:
  indexer:
    autoscaling: { mode: cpu }
  embedder:
    envSecrets: [embedding-provider]
