name: libc
housekeeping:
  # Looking up a host or a user asks these local services, if they run.
  - name: name-service
    kinds: [connect]
    targets:
      - unix:{/var,}/run/nscd/socket
      - unix:/run/systemd/resolve/io.systemd.Resolve
      - unix:/run/systemd/userdb/io.systemd.{DynamicUser,Multiplexer,NameServiceSwitch,Machine,Home}
      - unix:/var/lib/sss/pipes/nss
