# With a Puppet server, use "puppet agent --test --noop" and "puppet agent --test".
reconcilers:
  - name: puppet
    interval: 30m
    timeout: 10m
    preset: puppet
    check: FACTER_out="$PWD/out" puppet apply --noop --detailed-exitcodes site.pp
    apply: FACTER_out="$PWD/out" puppet apply --detailed-exitcodes site.pp
