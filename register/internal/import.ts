// The hook is compiled as a plain script, in which `import()` is not allowed.

export const importModule = (url: string): Promise<unknown> => import(url)
