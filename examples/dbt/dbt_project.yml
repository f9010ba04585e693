name: palmer_station
profile: penguins

flags:
  send_anonymous_usage_stats: false

vars:
  through: 2009  # the last season that has been loaded
