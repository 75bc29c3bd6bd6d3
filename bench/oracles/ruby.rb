# Prints what each call site under lib/ ran, for bench/uses.py. From the project's folder: ruby ruby.rb OUTPUT TEST_FILE...
require "json"

root = "#{Dir.pwd}/"
output, *tests = ARGV.slice!(0..)
sites = Hash.new { |all, site| all[site] = {} }
trace = TracePoint.new(:call, :c_call) do |event|
  # A method written in C has no frame yet, so the event's own place is its caller's.
  from = event.event == :call ? caller_locations(2, 1).first : event
  next unless from&.path&.start_with?("#{root}lib/")

  site = sites[[from.path, from.lineno, event.callee_id]]
  site[event.defined_class] ||= event.defined_class.instance_method(event.callee_id).source_location || []
rescue NameError
  next
end
# Registered first, so it runs after the tests.
at_exit do
  trace.disable
  uses = sites.map do |(file, line, name), targets|
    own = targets.values.select { |path, _| path&.start_with?(root) }.map { |path, at| [path.delete_prefix(root), at] }
    { file: file.delete_prefix(root), line: line, name: name.to_s.delete_suffix("="), targets: own }
  end
  File.write(output, JSON.generate(uses))
end
$LOAD_PATH.unshift("#{root}lib", "#{root}test")
tests.each { |test| require File.expand_path(test) }
trace.enable
