# Prints what this process has inherited, as the kernel and util-linux tell it. Python would change some of it.
exec 2>&1
umask
# A run's mark is its soft limit on locks, and has 19 digits.
sed -E 's/^(Max file locks +)[0-9]{19}/\1unlimited/; s/ +/ /g' /proc/$$/limits
nice
ionice
chrt -p $$ | cut -d: -f2
uclampset -p $$ | cut -d: -f2-
grep -E '^(Cap|NoNewPrivs|THP|Cpus_allowed_list)' /proc/$$/status
setpriv --dump | grep Securebits
head -n 1 /proc/self/numa_maps | cut -d' ' -f2
cat /proc/self/oom_score_adj /proc/self/personality /proc/self/timerslack_ns /proc/self/coredump_filter
uname -m
