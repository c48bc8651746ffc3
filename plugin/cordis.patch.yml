- insert:
    - id: dsh-revive
      name: dsh-revive
