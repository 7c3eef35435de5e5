# Work for Ruby: makes objects, groups and sorts them, and formats a report.
Entry = Struct.new(:account, :amount, :note)
chance = Random.new(1)
entries = Array.new(60_000) do |number|
  Entry.new("account-#{chance.rand(3000)}", chance.rand(10_000), "entry #{number} of the year")
end
report = entries.group_by(&:account).map do |account, own|
  largest = own.max_by(&:amount)
  format('%-14s %8d %s', account, own.sum(&:amount), largest.note.gsub(/\d+/) { |digits| digits.reverse })
end
puts report.sort.first(3)
