import{n as a}from"./chunk-KFEAEP4S.js";export{a as Approvals};
