# A lone node on loopback. Every key is described in /usr/share/doc/muster/docs/configuration.md.
# After a change: systemctl reload muster-agent, or restart it for a change under cluster or api.
dataDir: /var/lib/muster
api:
  socket: /run/muster/agent.sock
  socketGroup: muster # its members can run `muster` with no token
reconcilersDir: conf.d
