import{n as a}from"./chunk-4ADGGWIJ.js";export{a as Approvals};
