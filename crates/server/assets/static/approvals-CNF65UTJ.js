import{l as a}from"./chunk-3FBWKVFE.js";import"./chunk-W6NQJJK6.js";import"./chunk-JWGHF6JM.js";export{a as Approvals};
