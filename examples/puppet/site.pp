file { 'out':
  ensure => directory,
  path   => $facts['out'],
}

file { 'motd':
  path    => "${facts['out']}/motd",
  content => "Welcome. This host is managed.\n",
  mode    => '0644',
}
