-- Shows jobfit's advice to users of plain sbatch. Copy it beside slurm.conf, and set
-- CliFilterPlugins=lua there. It changes no option and never fails a submission.

-- A full path, or a name in each user's PATH.
local JOBFIT = "jobfit"

-- jobfit gives up by itself after 0.8 s. This is for when it cannot.
local DEADLINE = "0.9"

-- Shows what its arguments print on standard error, if they succeed and are brief. The writing is
-- done here, under the deadline, because a full or broken pipe would stall or kill sbatch itself.
local SHOW = [[
exec 3>&2 2>/dev/null
advice=$({ "$@" 2>&1 >/dev/null 3>&- && echo @end; } | head -c 8192 | tr -d '\000-\011\013-\037\177')
case $advice in *@end) printf %s "${advice%@end}" >&3 ;; esac
]]

-- The options that bear on advice.
local REQUEST = {
  "account", "array", "constraint", "cores-per-socket", "cpus-per-gpu", "cpus-per-task",
  "exclusive", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task", "gres", "job-name",
  "mem", "mem-per-cpu", "mem-per-gpu", "mincpus", "nodelist", "nodes", "ntasks", "ntasks-per-gpu",
  "ntasks-per-node", "overcommit", "partition", "qos", "quiet", "sockets-per-node",
  "threads-per-core", "time", "tres-per-task",
}
local SWITCHES = {overcommit = true, quiet = true}

local function contents(path)
  local file = io.open(path, "rb")
  if not file then
    return ""
  end
  local text = file:read("*a")
  file:close()
  return text or ""
end

local function parent_name()
  local parent = contents("/proc/self/status"):match("\nPPid:%s*(%d+)")
  return parent and contents("/proc/" .. parent .. "/comm"):match("[^\n]*")
end

local function shell_word(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

local function typed_arguments()
  local text, words, from = contents("/proc/self/cmdline"), {}, 1
  while from <= #text do
    local stop = text:find("\0", from, true) or #text + 1
    words[#words + 1] = text:sub(from, stop - 1)
    from = stop + 1
  end
  table.remove(words, 1)
  return words
end

local function flag(name, value)
  if SWITCHES[name] then
    return "--" .. name
  end
  -- Slurm writes a size of 0 as "0?".
  return "--" .. name .. "=" .. (name:find("^mem") and value == "0?" and "0" or value)
end

-- For a script that sbatch has read from a stream, and that nobody can read again.
local function rebuilt_arguments(options)
  -- The table gives odd values for options that are not set. The JSON has only those that are.
  local set = slurm.json_cli_options(options)
  local script = options["argv"][1]
  local words = {"--job-name=" .. (script and script:match("[^/]*$") or "sbatch")}
  for _, name in ipairs(REQUEST) do
    if set:find('"' .. name .. '":', 1, true) then
      words[#words + 1] = flag(name, options[name])
    end
  end
  words[#words + 1] = "--wrap=:"
  return words
end

local function script_is_gone(options)
  local script = options["argv"][1]
  if not script then
    return not options["wrap"]
  end
  return script == "/dev/stdin" or script:find("^/dev/fd/") or script:find("^/proc/[^/]+/fd/")
end

local function advise(options)
  if options["type"] ~= "sbatch" or parent_name() == "jobfit" then
    return
  end
  local words = {"/usr/bin/timeout", "-s", "KILL", DEADLINE, "/bin/sh", "-c", SHOW, "sh",
                 JOBFIT, "sbatch", "--no-submit", "--"}
  for _, word in ipairs(script_is_gone(options) and rebuilt_arguments(options) or typed_arguments()) do
    words[#words + 1] = word
  end
  for index, word in ipairs(words) do
    words[index] = shell_word(word)
  end
  -- Not os.execute, which ignores Ctrl-C while it waits: the job would go in all the same.
  io.popen("exec " .. table.concat(words, " ") .. " </dev/null"):close()
end

local advised = false

-- Slurm calls this for each component of a heterogeneous job.
function slurm_cli_pre_submit(options)
  if not advised then
    advised = true
    pcall(advise, options)
  end
  return slurm.SUCCESS
end

function slurm_cli_setup_defaults()
  return slurm.SUCCESS
end

function slurm_cli_post_submit()
  return slurm.SUCCESS
end
