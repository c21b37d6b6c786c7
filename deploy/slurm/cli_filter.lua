-- Adds a --constraint that keeps a job on the nodes where its GPU code runs. docs/slurm.md says how to
-- install it. Whatever goes wrong here, the job is submitted as it was, with a warning.

local LAUNCHGATE = "launchgate"
-- By default the site file lies beside this script.
local SITE_FILE = (debug.getinfo(1, "S").source:match("^@(.*/)") or "") .. "launchgate-site.yaml"
local TIMEOUT_SECONDS = 60
-- Whether to refuse a job that every kind of node would fail.
local REFUSE_IF_NO_NODE_FITS = false

local MOST_SCRIPT_BYTES = 1024 * 1024
-- Apptainer's flags whose value can be a SIF file of data.
local DATA_FLAGS = { ["--overlay"] = true, ["-o"] = true, ["--bind"] = true, ["-B"] = true, ["--mount"] = true }

local function tell(text)
  for line in text:gmatch("[^\n]+") do
    slurm.log_info("%s", line)
  end
end

local function option(options, name)
  local value = options[name]
  return type(value) == "string" and value ~= "" and value ~= "unset" and value or nil
end

local function quoted(text)
  return "'" .. text:gsub("'", "'\\''") .. "'"
end

local function asks_for_gpu(options)
  for _, name in ipairs({ "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task" }) do
    if (option(options, name) or "0"):match("[1-9]%d*$") then
      return true
    end
  end
  for request in ((option(options, "gres") or "") .. "," .. (option(options, "tres-per-task") or "")):gmatch("[^,]+") do
    if request:find("gpu") and not request:find("[:=]0$") then
      return true
    end
  end
  return false
end

local function output_of(command)
  local pipe = assert(io.popen("exec 2>&1 </dev/null; " .. command))
  local output = pipe:read("*a")
  pipe:close()
  return output
end

-- Commas separate the paths. So do colons between absolute paths, as a module file joins them.
local function split_paths(list)
  local paths = {}
  for item in list:gmatch("[^,]+") do
    for path in item:gmatch(item:sub(1, 1) == "/" and "[^:]+" or ".+") do
      table.insert(paths, path)
    end
  end
  return paths
end

-- What Pyxis's --container-image names: a SquashFS file, or [USER@][REGISTRY#]IMAGE[:TAG].
local function pyxis_image(options)
  local spank = type(options.spank) == "table" and options.spank or {}
  local image = option(spank.pyxis or {}, "container-image")
  if not image or image:match("^%.?%.?/") then
    return image
  end
  return "docker://" .. image:gsub("^docker://", ""):gsub("^[^#/]*@([^#]*#)", "%1"):gsub("#", "/")
end

-- The text of the job's commands. A batch script is read only if it is a plain file, since reading a
-- pipe would take the script away from sbatch.
local function commands_of(options)
  local argv = options.argv or {}
  if options.type ~= "sbatch" or option(options, "wrap") or not argv[1] then
    return option(options, "wrap") or table.concat(argv, " ")
  end
  local script = quoted(argv[1])
  return output_of(string.format("test -f %s && head -c %d -- %s", script, MOST_SCRIPT_BYTES, script))
end

-- The SIF file that one command runs with --nv, if any.
local function image_of_command(command)
  local has_gpu, previous = false, ""
  for word in command:gmatch("[^%s\"']+") do
    has_gpu = has_gpu or word == "--nv" or word == "--nvccli"
    if has_gpu and word:sub(-4) == ".sif" and word:sub(1, 1) ~= "-" and not DATA_FLAGS[previous] then
      return word
    end
    previous = word
  end
end

-- The SIF files that the job surely runs. Which part of a heterogeneous job runs which is not known.
local function apptainer_images(options)
  local text = "\n" .. commands_of(options):gsub("\\\r?\n", " ") .. "\n"
  if text:find("\n#SBATCH%s+hetjob") then
    return {}
  end
  local changes_folder = text:find("[%s;&(]cd%s") or text:find("[%s;&(]pushd%s")
  local images, seen = {}, {}
  for line in text:gmatch("[^\n]+") do
    for command in (line:find("^%s*#") and "" or line):gmatch("[^;&|]+") do
      local image = image_of_command(command)
      if image and (image:find("[$~`*)}]") or (changes_folder and image:sub(1, 1) ~= "/")) then
        tell("launchgate: warning: " .. image .. " is not checked; name it by its full path")
      elseif image and not seen[image] then
        seen[image] = true
        table.insert(images, image)
      end
    end
  end
  return images
end

-- Returns the paths to judge, and any further flags for them.
local function paths_of(options)
  local named = (" " .. (option(options, "comment") or "")):match("%slaunchgate:(%S+)")
  if named then
    return named == "off" and {} or split_paths(named)
  end
  if not asks_for_gpu(options) then
    return {}
  end
  local bundle, image = option(options, "container"), pyxis_image(options)
  if bundle then
    return { "rootfs:" .. bundle .. "/rootfs" }
  end
  if image then
    return { image }, "--runtime=enroot"
  end
  local images = apptainer_images(options)
  if #images > 0 then
    return images, "--each"
  end
  return split_paths(os.getenv("LAUNCHGATE_PATHS") or "")
end

-- Returns launchgate's exit status, the constraint, and what it wrote for a person.
local function place(options, paths, flags)
  local words = { "timeout", TIMEOUT_SECONDS, quoted(LAUNCHGATE), "place --slurm --allow-unknown", flags or "" }
  table.insert(words, quoted("--site=" .. SITE_FILE))
  if option(options, "constraint") then
    table.insert(words, quoted("--constraint=" .. options.constraint))
  end
  table.insert(words, "--")
  for _, path in ipairs(paths) do
    table.insert(words, quoted(path))
  end
  -- The job's folder may exist only on the nodes.
  local enter = "cd " .. quoted(option(options, "chdir") or ".") .. " 2>/dev/null || cd /; "
  -- Lua 5.1 does not give a command's exit status, so the shell prints it on a last line.
  local output = output_of(enter .. "out=$(" .. table.concat(words, " ") .. [[); printf '\n%s %s' $? "$out"]])
  local report, status, constraint = output:match("^(.*)\n(%d+) ([^\n]*)$")
  return assert(tonumber(status), output), constraint, report
end

-- Slurm tries --prefer in place of the constraint, and refuses a job whose --prefer no node meets. So
-- a preference is kept only if it is one of the alternatives that fit.
local function limit_preference(options, constraint)
  local prefer = option(options, "prefer")
  local fits = prefer and ("|" .. constraint .. "|"):find("|" .. prefer .. "|", 1, true)
  if prefer and (not fits or option(options, "constraint")) then
    options.prefer = constraint
    tell("launchgate: --prefer=" .. quoted(prefer) .. " is dropped, since it could lead to a node that does not fit")
  end
end

local function add_constraint(options)
  -- A step runs on the nodes that its job already has.
  if options.type == "srun" and (os.getenv("SLURM_JOB_ID") or option(options, "jobid")) then
    return slurm.SUCCESS
  end
  local paths, flags = paths_of(options)
  if #paths == 0 then
    return slurm.SUCCESS
  end
  local status, constraint, report = place(options, paths, flags)
  if status == 0 and constraint ~= "" then
    limit_preference(options, constraint)
    options.constraint = constraint
    tell("launchgate: using --constraint=" .. quoted(constraint))
    return slurm.SUCCESS
  end
  tell(report)
  if status == 1 and constraint ~= "" then
    tell("launchgate: warning: no kind of node here runs " .. table.concat(paths, ", "))
    return REFUSE_IF_NO_NODE_FITS and slurm.ERROR or slurm.SUCCESS
  end
  error(status == 124 and "no answer in " .. TIMEOUT_SECONDS .. " seconds" or "exit status " .. status, 0)
end

function slurm_cli_pre_submit(options)
  local finished, result = pcall(add_constraint, options)
  if finished then
    return result
  end
  tell("launchgate: warning: the job is submitted unchecked: " .. tostring(result))
  return slurm.SUCCESS
end

function slurm_cli_setup_defaults()
  return slurm.SUCCESS
end

function slurm_cli_post_submit()
  return slurm.SUCCESS
end
