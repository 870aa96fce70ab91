// The members of Bun's own object that have been looked at, by what they can do to the disk.

/** The guards judge these. `file` and the classes stand for the writing methods below. */
export const JUDGED = 'write file mmap build Archive Image SQL sql postgres connect fetch listen serve spawn spawnSync'

/** The methods of those that write. */
export const JUDGED_METHODS = 'write writer delete unlink extract'

/** These compute, read, or reach the network. */
export const HARMLESS = `ArrayBufferSink Cookie CookieMap CryptoHasher FFI FetchSession FileSystemRouter Glob MD4 MD5 ModuleGraph SHA1 SHA224
  SHA256 SHA384 SHA512 SHA512_256 JSONC JSON5 JSONL markdown TOML XML YAML Transpiler embeddedFiles S3Client s3 CSRF allocUnsafe argv
  concatArrayBuffers cwd color deepEquals deepMatch deflateSync diff dns enableANSIColors env escapeHTML fileURLToPath gc
  generateHeapSnapshot gunzipSync gzipSync hash indexOfLine inflateSync inspect isMainThread isStandaloneExecutable jest udpSocket main
  nanoseconds origin version_with_sha password pathToFileURL peek plugin randomUUIDv7 randomUUIDv5 readableStreamToArray
  readableStreamToArrayBuffer readableStreamToBytes readableStreamToBlob readableStreamToFormData readableStreamToJSON readableStreamToText
  registerMacro resolve resolveSync revision semver sha shrink sliceAnsi sleep sleepSync stderr stdin stdout stringWidth stripANSI wrapAnsi
  Terminal unsafe version which RedisClient redis zstdCompressSync zstdDecompressSync zstdCompress zstdDecompress`
